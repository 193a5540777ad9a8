"""The events of a session's drafts stream. A draft is not a sent message: a choice says what was used."""

from collections.abc import Mapping
from typing import Any

from projections.events.attempt import RunClosed, RunWords
from projections.events.base import Event
from projections.events.session import ClientWords, ClientWrite


class DraftsOpened(Event):
    """Starts the key of one conversation's drafts, so that they can be erased alone.

    It has no words. An erasure that finds the key destroys it, and so stops a run that is still on its way.
    """

    type = "drafts_opened"
    starts_key = True

    conversation: int


class RequestWords(ClientWords):
    request: str = ""
    owner_id: str | None = None
    """The customer whose conversation it is."""
    facts: Mapping[str, Any] = {}
    """All that the drafts could rest on, as it stood."""


class DraftsRequested(ClientWrite):
    """Opens a run."""

    type = "drafts_requested"

    run: str
    conversation: int
    scenario: str | None = None
    """If the advisor named one."""
    modifier: str | None = None
    with_history: bool = False
    opted_out: bool = False
    sealed: RequestWords | None = None


class DraftWords(RunWords):
    drafts: tuple[str, ...] = ()


class DraftsWritten(RunClosed):
    type = "drafts_written"

    scenario: str
    passed: tuple[str, ...]
    """The checks that the drafts passed."""
    sealed: DraftWords | None = None


class DraftsFailed(RunClosed):
    type = "drafts_failed"

    failure: str
    scenario: str | None = None


class ChoiceWords(ClientWords):
    text: str = ""


class DraftChosen(ClientWrite):
    type = "draft_chosen"

    run: str
    index: int
    edited: bool = False
    warnings: tuple[str, ...] = ()
    """The checks that the chosen text fails."""
    sealed: ChoiceWords | None = None
