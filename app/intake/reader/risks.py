"""Circumstances that put an accident outside quick handling, and that no field carries."""

from dataclasses import replace

from app.intake.reader.message import Message
from app.intake.reader.reading import Finding, Risk
from app.intake.reader.stance import is_bystander, is_party, stance
from app.intake.reader.vocabulary import is_known_lead, words

# Each has three entries in words/risks.yaml: what states it, what hints at it, and what rules it out.
_RISKS = (
    Risk.MOTORCYCLE,
    Risk.MANY_VEHICLES,
    Risk.DRINK_OR_DRUGS,
    Risk.UNLICENSED,
    Risk.IMMOBILE,
    Risk.FACILITY_HIT,
    Risk.DANGEROUS_GOODS,
)
_ABOUT_VEHICLES = (Risk.MOTORCYCLE, Risk.MANY_VEHICLES, Risk.DANGEROUS_GOODS)
_ABOUT_DRIVERS = (Risk.DRINK_OR_DRUGS, Risk.UNLICENSED)
_MENTIONS = {
    risk: f"(?P<stated>{{{risk}}})|(?P<hinted>{{{risk}_hinted}})|{{{risk}_ruled_out}}" for risk in _RISKS
}


def read_risks(message: Message) -> dict[Risk, Finding]:
    return {risk: finding for risk in _RISKS if (finding := _read(message, risk))}


def _read(message: Message, risk: Risk) -> Finding | None:
    findings = []
    for said in message.find(_MENTIONS[risk]):
        finding = stance(message, *said.span())
        if finding is None:
            continue
        if said.lastgroup is None:
            if message.asked.risk is risk and finding.value is not None:
                findings.append(replace(finding, value=not finding.value))
            continue
        if said["hinted"] and "杆" in said[0] and message.says("{private_ground}"):
            continue
        aside = _is_aside(message, risk, *said.span())
        doubtful = said["hinted"] or aside or words("{general_question}").match(message.after(said.end()))
        findings.append(replace(finding, sure=False) if finding.value and doubtful else finding)
    if findings and message.says("{withdrawal}"):
        return message.settle(findings)
    # 我没喝酒，对方喝了: it is enough that the risk holds for one party.
    return max(findings, key=lambda finding: (finding.value is not False, finding.sure), default=None)


def _is_aside(message: Message, risk: Risk, start: int, end: int) -> bool:
    """Whether the risk may be that of someone or something with no part in the accident."""
    if risk in _ABOUT_DRIVERS:
        return not is_known_lead(message.before(start), "driver")
    if risk is Risk.MOTORCYCLE and message.asked.risk is not risk and not is_party(message, start, end):
        return True
    return risk in _ABOUT_VEHICLES and is_bystander(message, start, end)
