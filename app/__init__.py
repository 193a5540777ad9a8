"""The claimlog service."""
