"""A static site of results, whose addresses last."""
