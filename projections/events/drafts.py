"""The events of a session's drafts stream. A draft is not a sent message: a choice says what was used."""

from collections.abc import Mapping
from typing import Any

from projections.events.attempt import RunClosed, RunWords
from projections.events.session import ClientWords, ClientWrite


class RequestWords(ClientWords):
    request: str = ""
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


class FirstDraftsRequested(DraftsRequested):
    """Stored and read as any other request. Its own key lets one conversation's drafts be erased alone."""

    starts_key = True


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
