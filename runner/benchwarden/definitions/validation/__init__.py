"""Checks of a test as a whole, before anything runs."""
