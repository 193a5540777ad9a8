"""The Python names that a release offered. A line of the list is a name, and then its members."""

from pathlib import Path
from pkgutil import resolve_name

RELEASED = Path(__file__).parents[1] / "fixtures" / "format-1" / "python-names.txt"


def members_of(thing):
    declared = (getattr(base, "__annotations__", ()) for base in getattr(thing, "__mro__", ()))
    return set(dir(thing)).union(*declared)


def test_every_released_name_is_still_offered():
    lines = [line.split() for line in RELEASED.read_text().splitlines()]
    lost = {name: set(members) - members_of(resolve_name(name)) for name, *members in lines}
    assert len(lost) > 100
    assert {name: members for name, members in lost.items() if members} == {}
