"""The field registry: every fact that a claim can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from app.intake import values

Level = Literal["public", "personal", "sensitive"]


@dataclass(frozen=True, slots=True)
class FieldSpec:
    key: str
    """The business key, which storage and clients see."""
    form_key: str | None
    """The name that the model sees. A field without one can be written by `set_info` only."""
    label: str
    parse: Callable[[object], bool | int | str]
    level: Level
    """Public values are stored in the clear. Sensitive ones never enter a prompt."""
    group: str = "acd"
    free_text: bool = False
    """The value is a stretch of the caller's own words."""
    tail_key: str | None = None
    """The field that holds this one's last four characters."""

    @property
    def is_yes_or_no(self) -> bool:
        return self.parse is values.parse_bool

    @property
    def may_be_unavailable(self) -> bool:
        return self.group != "acd"


INJURY = "ywrysw"
NON_MOTOR = "ywfjdc"
VEHICLE_COUNT = "jdcsl"
ACCIDENT_TIME = "sgfssj"
AT_SCENE = "sfsgxc"
MOTORCYCLE = "ywmtc"
DESCRIPTION = "sgyy"

GUARDED = (INJURY, NON_MOTOR, VEHICLE_COUNT, AT_SCENE)
"""These decide hand-offs, so even a doubt reopens them."""

_ACCIDENT = (
    FieldSpec(INJURY, "has_injury", "是否有人受伤", values.parse_bool, "public"),
    FieldSpec(NON_MOTOR, "has_non_motor", "是否涉及非机动车", values.parse_bool, "public"),
    FieldSpec(VEHICLE_COUNT, "vehicle_count", "机动车数量", values.parse_count, "public"),
    FieldSpec(ACCIDENT_TIME, "accident_time", "事故时间", values.parse_instant, "public"),
    FieldSpec(AT_SCENE, "at_scene", "是否还在现场", values.parse_bool, "public"),
    FieldSpec(DESCRIPTION, "description", "事故经过", values.parse_text, "personal", free_text=True),
    FieldSpec(MOTORCYCLE, None, "是否涉及摩托车", values.parse_bool, "public"),
    FieldSpec("bjrjs", None, "报案人身份", values.parse_text, "personal"),
    FieldSpec("sgdd", "location", "事故地点", values.parse_text, "personal", free_text=True),
)


def _party(n: int, whose: str) -> tuple[FieldSpec, ...]:
    spec = partial(FieldSpec, group=f"human{n}")
    form = f"party{n}_"
    return (
        spec(f"xm{n}", form + "name", whose + "姓名", values.parse_text, "personal"),
        spec(f"hpzl{n}", None, whose + "号牌种类", values.parse_plate_class, "public"),
        spec(f"hphm{n}", form + "plate", whose + "车牌号", values.parse_plate, "personal"),
        spec(
            f"sfzmhm{n}", None, whose + "身份证号", values.parse_id_number, "sensitive", tail_key=f"sfzmwh{n}"
        ),
        spec(f"sfzmwh{n}", form + "id_tail", whose + "身份证后四位", values.parse_id_tail, "personal"),
        spec(f"sjhm{n}", None, whose + "手机号", values.parse_mobile, "sensitive", tail_key=f"sjwh{n}"),
        spec(f"sjwh{n}", form + "phone_tail", whose + "手机号后四位", values.parse_mobile_tail, "personal"),
        spec(f"csbw{n}", form + "damage", whose + "车损部位", values.parse_text, "personal", free_text=True),
    )


FIELDS = {spec.key: spec for spec in (*_ACCIDENT, *_party(1, "您的"), *_party(2, "对方的"))}
BY_FORM_KEY = {spec.form_key: spec for spec in FIELDS.values() if spec.form_key}
GROUPS = {
    group: tuple(key for key, spec in FIELDS.items() if spec.group == group)
    for group in dict.fromkeys(spec.group for spec in FIELDS.values())
}
