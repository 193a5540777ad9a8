"""Immutable values that are cheap to make and to copy, since a turn makes a hundred of them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, dataclass_transform

__all__ = ["frozen", "replace"]

Value = TypeVar("Value")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[Value]) -> type[Value]:
    """A dataclass that mypy keeps frozen. To refuse changes at run time would triple its cost."""
    return dataclass(cls, unsafe_hash=True)


if TYPE_CHECKING:
    # mypy checks the names and types of the changes for this one only.
    from dataclasses import replace
else:

    def replace(state, /, **changes):
        """For a `frozen` class. The standard one sets each field anew."""
        copy = object.__new__(type(state))
        copy.__dict__ = state.__dict__ | changes
        return copy
