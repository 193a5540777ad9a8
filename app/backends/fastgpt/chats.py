"""The name of a conversation in FastGPT."""

import re

_OWN = re.compile(r".+~[0-9]+")


def chat_id(session_id: str, conversation: int, *, imported: bool) -> str:
    """Each conversation has a chat of its own. An imported one goes on in the chat that it came from."""
    return session_id if imported else f"{session_id}~{conversation}"


def is_own_chat(name: str) -> bool:
    """No session id holds a tilde."""
    return _OWN.fullmatch(name) is not None
