"""Scores a provider on cases, and plays recorded sessions again. Nothing here writes to a session."""
