"""The commands that read the log as an auditor does."""
