"""Who is still at the scene."""

from dataclasses import replace

from app.intake.reader.message import Message
from app.intake.reader.reading import Finding, Risk
from app.intake.reader.stance import stance
from app.intake.reader.vocabulary import is_known_lead, words

_WHEREABOUTS = "(?P<stays>{at_scene})|(?P<fled>{fled})|(?P<left>{left})|(?P<away>{elsewhere})|{pulled_over}"


def read_scene(message: Message) -> tuple[Finding | None, Finding | None]:
    """Whether the caller is at the scene, and whether the other party has left it."""
    caller: list[Finding] = []
    other: list[Finding] = []
    for said in message.find(_WHEREABOUTS):
        finding = stance(message, *said.span())
        who = _who(message, said.start(), said.lastgroup)
        if finding is None or who is None:
            continue
        gone = None if finding.value is None else finding.value == (said.lastgroup not in ("stays", None))
        if said.lastgroup is None or (said["away"] and not finding.value):
            # Pulling over is not leaving, and 没回家 is not staying: both only hint at an answer.
            if message.key == "sfsgxc" and not gone and not caller:
                caller.append(replace(finding, value=True, sure=False))
            continue
        message.take(*message.locate(finding.span))
        lead = message.before(said.start())
        outdated = not gone and words("{back_then}").search(lead.rpartition("现在")[2])
        if outdated or not is_known_lead(lead, "whereabouts"):
            finding = replace(finding, sure=False)
        if who == "other":
            # 前面的车都走了 may be the traffic.
            sure = finding.sure and not message.says("{came_back}") and not lead.endswith("的车都")
            other.append(replace(finding, value=gone, sure=sure))
        elif not (gone and words("{later_on}.{0,3}$").search(lead)):
            sure = finding.sure and who == "caller" and not (gone and message.says("{came_back}"))
            caller.append(replace(finding, value=None if gone is None else not gone, sure=sure))
    return message.settle(caller), message.settle(other)


def _who(message: Message, position: int, kind: str | None) -> str | None:
    """The subject of a clause: caller, other, unknown, or None for someone who is no party."""
    if words("{both_parties}.{0,4}$").search(message.before(position)):
        return "caller"
    subjects = list(
        words("(?P<other>{other_side})|(?P<third>{no_party})|(?P<caller>{i_as_subject})").finditer(
            message.earlier(position)
        )
    )
    near = bool(subjects) and "," not in subjects[-1].string[subjects[-1].end() :]
    if near:
        return None if subjects[-1]["third"] else subjects[-1].lastgroup
    if kind == "fled" or message.asked.risk is Risk.PARTY_LEFT:
        return "other"
    if message.key == "sfsgxc" or kind in ("stays", "away"):
        return "caller"
    if subjects:
        return None if subjects[-1]["third"] else subjects[-1].lastgroup
    return "caller" if "现场" in message.after(position) else "unknown"
