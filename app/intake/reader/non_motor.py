"""Whether a non-motor vehicle was involved. 电动车 may be an electric bicycle or an electric car."""

from dataclasses import replace

from app.intake.reader.answers import combine
from app.intake.reader.message import Message
from app.intake.reader.reading import Finding
from app.intake.reader.stance import is_bystander, is_party, stance
from app.intake.reader.vocabulary import words


def read_non_motor(message: Message, short: Finding | None) -> Finding | None:
    asked = message.key == "ywfjdc"
    clear: list[Finding] = []
    unclear: list[Finding] = []
    for said in message.find("(?P<clear>{non_motor})|{maybe_non_motor}"):
        if (finding := stance(message, *said.span())) is None:
            continue
        if not finding.value:
            # 不是自行车 leaves other kinds open, but a list of them stands for all.
            covers_all = asked or "非机动" in said[0] or any(earlier.value is False for earlier in clear)
            clear.append(replace(finding, sure=finding.sure and covers_all))
            message.take(*message.locate(finding.span))
        elif said["clear"] and not is_bystander(message, *said.span()):
            maybe_denied = words("{distant_negation}$").search(message.before(said.start()))
            just_named = not asked and not is_party(message, *said.span())
            doubtful = maybe_denied or just_named or message.in_question(said.end())
            clear.append(replace(finding, sure=finding.sure and not doubtful))
        else:
            unclear.append(message.finding(None, False, *said.span()))
    motor = _motor_only(message, "{all_motor}|{a_car}" if asked else "{all_motor}")
    if involved := [finding for finding in clear if finding.value]:
        return combine(message.settle(clear + motor if message.says("{withdrawal}") else involved), short)
    if asked and (wheels := words("{two_wheels}").search(message.text)):
        return stance(message, *wheels.span())
    if unclear and not motor and not message.says("{electric_car}"):
        return short if short and short.value else unclear[0]
    return combine(max(clear + motor, key=lambda finding: finding.sure, default=None), short)


def _motor_only(message: Message, template: str) -> list[Finding]:
    stances = (stance(message, *said.span()) for said in message.find(template))
    return [replace(finding, value=False) for finding in stances if finding and finding.value]
