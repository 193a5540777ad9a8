"""The claimlog command."""
