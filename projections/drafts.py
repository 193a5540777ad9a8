"""The state of a session's drafts: each run, and what the advisor chose from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from projections.events import Recorded
from projections.events.drafts import DraftChosen, DraftsFailed, DraftsRequested, DraftsWritten
from projections.events.session import SessionErased
from projections.fold import Fold
from projections.requests import Requests


@dataclass(frozen=True, slots=True)
class DraftRun:
    requested: DraftsRequested
    requested_at: datetime
    closed: DraftsWritten | DraftsFailed | None = None
    choice: DraftChosen | None = None
    """The latest."""


@dataclass(frozen=True, slots=True)
class Drafts:
    runs: Mapping[str, DraftRun] = field(default_factory=dict)
    """Since the last erasure."""
    conversation: int = 0
    """That of the latest run."""
    requests: Requests = field(default_factory=Requests)
    model_calls: int = 0

    def is_live(self, number: int) -> bool:
        return bool(self.runs) and number == self.conversation


def evolve(drafts: Drafts, recorded: Recorded) -> Drafts:
    runs = dict(drafts.runs)
    match event := recorded.event:
        case DraftsRequested():
            runs[event.run] = DraftRun(event, recorded.recorded_at)
            drafts = replace(drafts, conversation=event.conversation)
        case DraftsWritten() | DraftsFailed():
            runs[event.run] = replace(runs[event.run], closed=event)
            drafts = replace(drafts, model_calls=drafts.model_calls + len(event.attempts))
        case DraftChosen():
            runs[event.run] = replace(runs[event.run], choice=event)
        case SessionErased():
            runs = {}
    return replace(drafts, runs=runs, requests=drafts.requests.after(recorded, drafts.conversation))


DRAFTS_FOLD = Fold(Drafts(), evolve)
