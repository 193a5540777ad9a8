"""Invented conversations, played through the real use cases."""
