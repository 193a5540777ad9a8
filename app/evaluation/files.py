"""Finds case files, and makes cases of their records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from app.errors import Problem, SetupError
from app.evaluation import answers
from app.evaluation.case import Case
from app.evaluation.conversations import Golden, OneMessage
from app.evaluation.documents import BadFile, Entry, yaml_entries
from app.evaluation.drafts import DraftCheck, DraftRequest
from app.evaluation.probes import ExtractionProbe, ReplyProbe
from app.evaluation.sentences import TimeSentence, Utterance
from app.evaluation.speech import Speech
from app.flows.catalogue import Flows
from app.flows.loading import load_flows
from app.records import decode, json_lines
from projections.events.session import FIRST_FLOW

KINDS: tuple[type[Case], ...] = (
    Golden,
    ExtractionProbe,
    ReplyProbe,
    OneMessage,
    Speech,
    TimeSentence,
    Utterance,
    DraftRequest,
    DraftCheck,
)
"""A record is of the first kind whose marker it has."""

_YAML = (".yaml", ".yml")
_LARGEST_FILE = 20_000_000


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    line: int
    case: Case


def load(paths: Iterable[Path], flows: Flows | None = None) -> list[Found]:
    """Every file is read before any case runs, so that a typo costs no model calls."""
    files = {file.resolve(): file for path in paths for file in _files(path) if not _holds_answers(file)}
    return [found for file in files.values() for found in _load(file, flows)]


def cases_in(text: str, path: Path, flows: Flows | None = None) -> list[Found]:
    """By default, a case may name one of the shipped flows."""
    flows = flows or Flows(load_flows())
    try:
        entries = _json_entries(text) if _is_json_lines(text, path) else yaml_entries(text)
        found = [Found(path, entry.line, _case(entry, flows)) for entry in entries]
    except BadFile as error:
        raise SetupError(f"{path}, {error}.") from None
    if not found:
        raise SetupError(f"{path} holds no cases.")
    return found


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in (*_YAML, ".jsonl") and not file.name.startswith((".", "~"))
    )
    if not files:
        raise SetupError(f"{path} holds no .yaml or .jsonl files.")
    return files


def _holds_answers(path: Path) -> bool:
    return path.name.lower().endswith(answers.SUFFIX)


def _load(path: Path, flows: Flows | None) -> list[Found]:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise SetupError(f"{path} is larger than {_LARGEST_FILE // 10**6} MB. Split it.")
        return cases_in(decode(content), path, flows)
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8, UTF-16 or GBK text.") from None


def _is_json_lines(text: str, path: Path) -> bool:
    """A JSON array is also a YAML list."""
    start, suffix = text.lstrip()[:1], path.suffix.lower()
    return start != "[" if suffix == ".jsonl" else start == "{" and suffix not in _YAML


def _json_entries(text: str) -> Iterator[Entry]:
    for record in json_lines(text):
        if record.error:
            raise BadFile(record.line, record.error)
        yield Entry(record.line, record.fields)


def _case(entry: Entry, flows: Flows) -> Case:
    name = entry.fields.get("name")
    which = f"case {name!r}: " if isinstance(name, str) else ""
    kind = next((kind for kind in KINDS if kind.is_kind_of(entry.fields)), None)
    if kind is None:
        markers = ", ".join(f"`{kind.marker}`" for kind in KINDS)
        raise BadFile(entry.line, f"{which}a case needs one of the keys {markers}")
    try:
        flow = flows.named(str(entry.fields.get("flow") or FIRST_FLOW))
        return kind.model_validate(entry.fields, context=flow)
    except Problem as problem:
        raise BadFile(entry.line_of(("flow",)), which + problem.detail.removesuffix(".")) from None
    except ValidationError as error:
        # A misspelt key explains the missing one, so it is named first.
        cause = min(error.errors(), key=lambda cause: cause["type"] != "extra_forbidden")
        place = ".".join(part for part in cause["loc"] if isinstance(part, str) and part != "[key]")
        message = "there is no such key" if cause["type"] == "extra_forbidden" else cause["msg"]
        why = ": ".join(filter(None, (place, message.removeprefix("Value error, "))))
        raise BadFile(entry.line_of(cause["loc"]), which + why) from None
