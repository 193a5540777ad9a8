"""The command that checks a deployment."""
