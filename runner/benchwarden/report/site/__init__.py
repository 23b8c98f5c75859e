"""A static site of results, each at a permanent address."""
