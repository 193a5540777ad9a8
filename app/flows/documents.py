"""Reads a YAML file as text alone, and remembers the line of each part.

YAML would take `0003` for the number 3 and `no` for false. Here every value stays as it was written,
and the flow's model says what type it has.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from app.flows.mistakes import BadFlow, Located, Mistake, Place
from app.records import decode

_LARGEST_FILE = 500_000
_MOST_PARTS = 50_000
"""Aliases can make a small file stand for a huge one."""
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


@dataclass(slots=True)
class Document:
    path: Path
    content: dict[str, Any] = field(default_factory=dict)
    lines: dict[Place, int] = field(default_factory=dict)
    mistakes: list[Located] = field(default_factory=list)

    def note(self, mistake: Mistake) -> None:
        """At the part of the file that is nearest to it."""
        added = tuple("also_needs" if key == "needs" else key for key in mistake.place)
        places = [mistake.place, added, mistake.cause]
        starts = (place[:length] for place in places for length in range(1, len(place) + 1))
        written = [start for start in starts if start in self.lines]
        nearest = max(written, key=lambda start: (start in places, len(start)), default=None)
        self.mistakes.append(Located(self.path, self.lines[nearest] if nearest else 1, mistake.message))

    def stop_at_mistakes(self) -> None:
        if self.mistakes:
            raise BadFlow(self.mistakes)


def read_document(path: Path, *, is_shipped: bool = False) -> Document:
    # The C parser is ten times as quick, but deep nesting can crash it.
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader) if is_shipped else yaml.SafeLoader
    text, document = _text_of(path), Document(path)
    try:
        root = yaml.compose(text, loader)
        if not isinstance(root, yaml.MappingNode):
            raise _bad(path, 1, "Expected keys such as `name:`, `fields:` and `stages:`.")
        document.content = _Builder(document).build(root, ())
    except yaml.MarkedYAMLError as error:
        raise _bad(path, *_explained(error, text)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _bad(path, line, "There is a control character here. Delete it.") from None
    except RecursionError:
        raise _bad(path, 1, "The file is nested too deeply, or an alias refers to itself.") from None
    return document


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise _bad(path, 1, f"The file is larger than {_LARGEST_FILE // 1000} kB.")
        # Text that is pasted from a web page brings no-break spaces.
        return decode(content).replace("\xa0", " ")
    except OSError as error:
        raise _bad(path, 1, f"The file cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise _bad(path, 1, "The file is not UTF-8, UTF-16 or GBK text. Save it as UTF-8.") from None


def _explained(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    # A bracket or a quote that is left open is noticed only on a later line.
    is_left_open = "flow" in (error.context or "") or "while scanning" in (error.context or "")
    mark = (is_left_open and error.context_mark) or error.problem_mark
    number = mark.line if mark else 0
    line = [*text.splitlines(), ""][min(number, len(text.splitlines()))]
    if "\t" in line or line.lstrip(" ").startswith("\u3000"):
        advice = "Indent with plain spaces."
    elif "：" in line and ": " not in line:
        advice = "Write `: ` after a key, and not `：`."
    else:
        advice = "Check the indentation and brackets, and put quotes round text with `: `, `[` or `{` in it."
    return number + 1, f"This is not valid YAML ({error.problem}). {advice}"


def _bad(path: Path, line: int, message: str) -> BadFlow:
    return BadFlow([Located(path, line, message)])


class _Builder:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._parts = 0

    def build(self, node: yaml.Node, place: Place) -> Any:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise _bad(self._document.path, _line(node), f"The file has more than {_MOST_PARTS} parts.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._item(item, place, index) for index, item in enumerate(node.value)]
        return None if node.tag == _NULL else node.value.encode(errors="replace").decode().replace("\0", "")

    def _item(self, node: yaml.Node, place: Place, index: int) -> Any:
        self._document.lines[*place, index] = _line(node)
        if isinstance(node, yaml.ScalarNode):
            self._document.lines[*place, node.value] = _line(node)
        return self.build(node, (*place, index))

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        shared: dict[str, Any] = {}
        for source in _merged_into(node):
            shared = self.build(source, place) | shared
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _bad(self._document.path, _line(key), "Put quotes round text that starts with `{`.")
            # Only the word null removes. A key with nothing after it says nothing.
            if key.tag == _MERGE or (value.tag == _NULL and not value.value and not node.flow_style):
                continue
            name = key.value.strip()
            if name in own:
                first = self._document.lines[*place, name]
                message = f"`{name}` is already on line {first}. Keep one, or join the two."
                self._document.mistakes.append(Located(self._document.path, _line(key), message))
                continue
            self._document.lines[*place, name] = _line(key)
            own[name] = "" if value.tag == _NULL and not value.value else self.build(value, (*place, name))
        return shared | own


def _merged_into(node: yaml.MappingNode) -> Iterator[yaml.MappingNode]:
    for key, value in node.value:
        if key.tag == _MERGE:
            sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
            yield from (source for source in sources if isinstance(source, yaml.MappingNode))


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
