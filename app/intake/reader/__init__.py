"""Code's own reading of a caller's message, with no model. See docs/reader.md."""

from app.intake.reader.reader import read
from app.intake.reader.reading import Answer, Asked, Finding, Intent, Reading, Risk

__all__ = ["Answer", "Asked", "Finding", "Intent", "Reading", "Risk", "read"]
