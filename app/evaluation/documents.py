"""Reads a YAML case file into records, each with the lines of its parts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

Place = tuple[str | int, ...]

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_MOST_NODES = 500_000


class BadFile(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@dataclass(frozen=True, slots=True)
class Entry:
    line: int
    fields: dict[str, Any]
    lines: dict[Place, int] = field(default_factory=dict)

    def line_of(self, place: Place) -> int:
        known = (self.lines.get(place[:depth]) for depth in range(len(place), 0, -1))
        return next(filter(None, known), self.line)


def yaml_entries(text: str) -> Iterator[Entry]:
    """A file is a list of cases, or has `cases` and the `openings` that they name in `after`."""
    top = _composed(text)
    sections = {"cases": top} if not isinstance(top, yaml.MappingNode) else dict(_pairs(top))
    cases, openings = sections.pop("cases", None), sections.pop("openings", None)
    if top is None:
        return
    if sections or not isinstance(cases, yaml.SequenceNode):
        raise BadFile(_line(top), "expected a list of cases, or the keys `cases` and `openings` alone")
    named = dict(_pairs(openings)) if openings else {}
    budget = iter(range(_MOST_NODES))
    for node in cases.value:
        entry = Entry(_line(node), {})
        for key, value in _pairs(node):
            if key == "after" and isinstance(value, yaml.ScalarNode):
                if value.value not in named:
                    raise BadFile(_line(value), f"this file has no opening named {value.value!r}")
                value = named[value.value]
            entry.fields[key] = _plain(value, (key,), entry.lines, budget)
        yield entry


def _composed(text: str) -> yaml.Node | None:
    try:
        top: yaml.Node | None = yaml.compose(text.rstrip("\x1a"), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadFile(line, f"not YAML ({error.problem})") from None
    except yaml.reader.ReaderError as error:
        raise BadFile(text.count("\n", 0, error.position) + 1, f"not YAML ({error.reason})") from None
    except RecursionError:
        raise BadFile(1, "the YAML is nested too deeply") from None
    return top


def _plain(node: yaml.Node, place: Place, lines: dict[Place, int], budget: Iterator[int]) -> Any:
    """Scalars stay text. YAML's own guesses would read 0003 as 3, 0123 as 83 and 14:30 as 870."""
    if next(budget, None) is None or len(place) > 20:
        raise BadFile(_line(node), "the YAML is too large or too deep, once its aliases are expanded")
    lines[place] = _line(node)
    if isinstance(node, yaml.ScalarNode):
        return node.value if node.style else _WORDS.get(node.value.lower(), node.value)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*place, index), lines, budget) for index, item in enumerate(node.value)]
    return {key: _plain(value, (*place, key), lines, budget) for key, value in _pairs(node)}


def _pairs(node: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
    if not isinstance(node, yaml.MappingNode):
        raise BadFile(_line(node), "expected `key: value` pairs, with a plain colon and a space")
    seen: set[str] = set()
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in seen:
            raise BadFile(_line(key), "this key is given twice, or is not a word")
        seen.add(key.value)
        yield key.value, value


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
