"""Has a third party stamp the log, so that even the holder of its keys cannot rewrite it unseen."""
