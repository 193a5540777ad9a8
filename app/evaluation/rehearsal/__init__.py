"""Plays generated callers through a flow, to find what reading its file cannot."""
