"""The life of a run: its place in the queue, its legs and its results."""
