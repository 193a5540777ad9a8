"""Code's own reading of a message, for any flow. docs/reader.md describes it."""
