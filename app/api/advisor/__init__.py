"""The advisors' routes: cases, drafts and customers."""
