"""Drafts that a human advisor can send to a claimant."""
