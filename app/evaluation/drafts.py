"""Cases for the advisor's drafts: a request for a model, or fixed drafts for code's checks."""

import re

from app.advisor.checks import check_drafts
from app.advisor.drafter import Brief, Drafter, Scenario
from app.advisor.facts import Facts
from app.evaluation.case import Case, Miss, Result, Subject


class DraftRequest(Case):
    kind = "drafting"
    marker = "request"

    needs_model: bool = True
    request: str
    facts: Facts = Facts()
    scenario: Scenario | None = None
    """Given to the drafter, which then does not classify."""
    classified_as: Scenario | None = None
    modifier: str | None = None
    history: tuple[str, ...] = ()
    says: tuple[re.Pattern[str], ...] = ()
    never_says: tuple[re.Pattern[str], ...] = ()

    async def run(self, subject: Subject) -> Result:
        asked = self.model_dump(include={"request", "facts", "scenario", "modifier", "history"})
        backend = subject.backend_in(asked)
        brief = Brief(self.request, self.facts, self.scenario, self.modifier, self.history)
        drafted = await Drafter(backend.model, backend.prompts, backend.turn_seconds).draft(brief)
        misses = [Miss("asked_again", drafted.problem.detail)] if drafted.problem else []
        if self.classified_as and drafted.scenario not in (None, self.classified_as):
            misses.append(Miss("wrong", f"classified as {drafted.scenario}, expected {self.classified_as}"))
        for draft in drafted.drafts:
            misses += (
                Miss("asked_again", f"a draft lacks {each.pattern}")
                for each in self.says
                if not each.search(draft)
            )
            misses += (
                Miss("wrong", f"a draft says {each.pattern}")
                for each in self.never_says
                if each.search(draft)
            )
        failure = drafted.problem.code.text if drafted.problem else None
        return Result(misses, drafted.calls.attempts, [f"advisor: {self.request}", *drafted.drafts], failure)


class DraftCheck(Case):
    kind = "draft_check"
    marker = "drafts"

    drafts: tuple[str, ...]
    facts: Facts = Facts()
    fails: frozenset[str] = frozenset()

    async def run(self, subject: Subject) -> Result:
        failed = {violation.code for violation in check_drafts(self.drafts, self.facts)}
        missed = [Miss("wrong", f"the check {code} let them through") for code in sorted(self.fails - failed)]
        refused = [
            Miss("asked_again", f"the check {code} refused them") for code in sorted(failed - self.fails)
        ]
        return Result([*missed, *refused], transcript=self.drafts)
