"""The advisor's desk: the queue, and a claim with its chat, fields, drafts and customer."""
