"""The interface's words. Each entry under strings/ reads `English | 中文`."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from app.intake.fields import FIELDS

LANGUAGES = ("en", "zh")


@cache
def catalogue() -> dict[str, dict[str, str]]:
    """By `section.name`, then by language."""
    return {
        f"{section}.{name}": dict(zip(LANGUAGES, both.split(" | "), strict=True))
        for path in (Path(__file__).parent / "strings").glob("*.yaml")
        # The base loader leaves `no` and `0003` as they are written.
        for section, entries in yaml.load(path.read_text("utf-8"), yaml.BaseLoader).items()
        for name, both in entries.items()
    }


def preferred(accept_language: str) -> str:
    """Browsers list their languages in order of preference."""
    spoken = re.findall(r"(?:^|,)\s*([a-z]+)", accept_language.lower())
    return next((language for language in spoken if language in LANGUAGES), LANGUAGES[0])


@dataclass(frozen=True, slots=True)
class Strings:
    language: str

    def __call__(self, key: str, **values: object) -> str:
        return catalogue()[key][self.language].format(**values)

    def name(self, section: str, code: object, otherwise: str | None = None) -> str:
        """A code from the log may be newer than the catalogue, and then stands for itself."""
        key = f"{section}.{code}"
        return self(key) if key in catalogue() else otherwise or str(code)

    def field(self, key: str, *, whose: bool = True) -> str:
        spec = FIELDS.get(key)
        label = self.name("field", key.rstrip("12"), spec.label if spec else key)
        if whose and spec and spec.group != "acd":
            return self("common.of_party", field=label, party=self.name("group", spec.group))
        return label
