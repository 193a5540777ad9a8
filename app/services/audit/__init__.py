"""The audit: what an auditor can read of a session, as plain data."""
