"""Spoken Chinese times, resolved against the moment at which they were heard."""

from app.intake.time.evidence import Interval, TimeEvidence
from app.intake.time.phrases import time_spans
from app.intake.time.read import read_time, time_in
from app.intake.time.replies import unsupported_times
from app.intake.time.say import say_time

__all__ = ["Interval", "TimeEvidence", "read_time", "say_time", "time_in", "time_spans", "unsupported_times"]
