"""What another system asks in its own words. No flow knows it, so it is recorded whole, and sealed."""

from typing import Literal

from projections.events.base import Frozen

ItemType = Literal["text", "number", "choice", "choices"]


class Option(Frozen):
    label: str
    value: bool | str


class Item(Frozen):
    key: str | None = None
    """Its key in a form. None for a choice that stands alone."""
    label: str = ""
    type: ItemType = "text"
    options: tuple[Option, ...] = ()
    optional: bool = False
