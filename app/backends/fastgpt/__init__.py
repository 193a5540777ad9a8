"""Turns that a team's own FastGPT app answers, and that this log records."""
