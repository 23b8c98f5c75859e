"""Writing `cutoffs` from real runs, for a stated false-alarm rate."""
