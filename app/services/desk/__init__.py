"""The advisor's desk: the queue, a claim's facts, drafts, and customers."""
