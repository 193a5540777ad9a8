"""Tells the insurer's other systems of each claim: the feed, webhooks and the report."""
