"""The Python names that a release offered. A line of the list is a name, and then its members."""

from dataclasses import is_dataclass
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


def test_every_released_value_is_still_frozen():
    released = (resolve_name(line.split()[0]) for line in RELEASED.read_text().splitlines())
    assert [each for each in released if is_dataclass(each) and not each.__dataclass_params__.frozen] == []
