"""Trying a platform out before a run depends on it."""
