"""Copies chats from another system into sessions that are marked as imported."""
