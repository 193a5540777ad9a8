"""Immutable values that are cheap to make, since a turn makes dozens of them."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Value = TypeVar("Value")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[Value]) -> type[Value]:
    """A dataclass that mypy keeps frozen. To refuse changes at run time would multiply its cost.

    Public classes do not use it, since their users may have no type checker.
    """
    return dataclass(cls, unsafe_hash=True)
