"""The commands that score a model or a prompt."""
