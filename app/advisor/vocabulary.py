"""Finds the words of words.yaml in plain text."""

import re
from functools import cache
from importlib.resources import files

import yaml


@cache
def _vocabulary() -> dict[str, list[str]]:
    return dict(yaml.safe_load(files(__package__).joinpath("words.yaml").read_text("utf-8")))


@cache
def words(name: str) -> re.Pattern[str]:
    return re.compile("|".join(_vocabulary()[name]))


@cache
def subjects() -> list[re.Pattern[str]]:
    return [re.compile(subject) for subject in _vocabulary()["subjects"]]


def commitments(text: str, name: str) -> list[str]:
    return [clause for clause in clauses_with(text, name) if not words("leaves_open").search(clause)]


def clauses_with(text: str, name: str) -> list[str]:
    return [clause for clause in re.split(r"[;。!?]|,(?!\d{3})", text) if words(name).search(clause)]
