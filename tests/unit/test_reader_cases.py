"""The reader against the model-labelled utterances in evals/cases. docs/reader.md gives the row format."""

import json
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from app.intake.fields import FIELDS
from app.intake.reader import Asked, Intent, Risk, read

NOW = datetime.fromisoformat("2026-10-20T14:30:00+08:00")
CASE_FILES = sorted((Path(__file__).parents[2] / "evals" / "cases").glob("utterances*.jsonl"))


def reading_of(row):
    asked = row["asked"] | ({"risk": Risk(row["asked"]["risk"])} if "risk" in row["asked"] else {})
    return read(row["text"], NOW, Asked(**asked))


def observed(row):
    """The reading in the shape of `expect`, without what a row need not list."""
    reading = reading_of(row)
    seen = {
        "answer": reading.answer,
        "bare": reading.bare,
        "unavailable": " ".join(sorted(reading.unavailable)) or None,
        "disputed": " ".join(sorted(reading.disputed)) or None,
    } | {intent.value: intent in reading.intents for intent in Intent}
    seen = {key: value for key, value in seen.items() if key in row["expect"] or (key == "human" and value)}
    for key, finding in (*reading.facts.items(), *reading.risks.items()):
        if key in FIELDS:
            matters = key == "ywrysw" or (finding.sure and not FIELDS[key].free_text)
        else:
            matters = finding.sure and finding.value
        if matters or key in row["expect"]:
            seen[str(key)] = finding.value if finding.sure else "unsure"
    return seen


def fits(seen, expected):
    if isinstance(expected, list):
        return any(fits(seen, choice) for choice in expected)
    if isinstance(seen, str) and isinstance(expected, str):
        return fnmatchcase(seen, expected)
    return type(seen) is type(expected) and seen == expected


def faults(row):
    seen, expect = observed(row), row["expect"]
    return {
        key: {"read": seen.get(key), "expected": expect.get(key)}
        for key in seen.keys() | expect.keys()
        if not fits(seen.get(key), expect.get(key))
    }


@pytest.mark.parametrize("path", CASE_FILES, ids=lambda path: path.stem)
def test_every_utterance_is_read_as_labelled(path):
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    assert rows
    assert {row["text"]: wrong for row in rows if (wrong := faults(row))} == {}
