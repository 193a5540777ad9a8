"""What answers a caller's message. No backend touches the store."""
