"""The commands that verify and export the log."""
