"""The commands that erase, hold and keep keys."""
