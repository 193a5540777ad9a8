"""The command that imports chats from another system."""
