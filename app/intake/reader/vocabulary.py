"""The reader's words, kept as data in words/*.yaml.

An entry is a list of regular expressions with white space between them, and matches any one of them.
`{name}` stands for another entry. Expressions are tried as written, and then plain words, longest first.
"""

import re
from functools import cache
from importlib.resources import files

import yaml

_REFERENCE = re.compile(r"\{([a-z_]+)\}")
_LONGEST_PADDING = 10


@cache
def words(template: str) -> re.Pattern[str]:
    """The pattern for a template such as `{negation}$`, to be matched against plain text."""
    return re.compile(_expand(template))


def is_known_lead(lead: str, subject: str) -> bool:
    """Whether `lead` is all `{subject}_padding`, from its start or from a `{subject}_opening` on.

    One regular expression could say this, but would take exponential time over 是是是是….
    """
    if not lead:
        return True
    opening, padding = words(f"{{{subject}_opening}}"), words(f"{{{subject}_padding}}")
    reached = {0} | {said.end() for at in range(len(lead)) if (said := opening.match(lead, at))}
    for start in range(len(lead)):
        if start in reached and padding.match(lead, start):
            ends = range(start + 1, min(start + _LONGEST_PADDING, len(lead)) + 1)
            reached.update(end for end in ends if padding.fullmatch(lead, start, end))
    return len(lead) in reached


@cache
def entries() -> dict[str, str]:
    merged: dict[str, str] = {}
    for file in files(__package__).joinpath("words").iterdir():
        loaded = yaml.safe_load(file.read_text(encoding="utf-8"))
        if repeated := merged.keys() & loaded.keys():
            raise ValueError(f"{file.name} defines {sorted(repeated)} a second time")
        merged |= loaded
    return merged


def _expand(template: str) -> str:
    return _REFERENCE.sub(lambda reference: _entry(reference[1]), template)


@cache
def _entry(name: str) -> str:
    choices = entries()[name].split()
    expressions = [choice for choice in choices if not choice.isalnum()]
    plain_words = sorted((choice for choice in choices if choice.isalnum()), key=len, reverse=True)
    return f"(?:{_expand('|'.join(expressions + plain_words))})"
