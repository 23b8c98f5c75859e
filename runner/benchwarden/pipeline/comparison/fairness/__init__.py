"""Checks that each side of a comparison runs its own commit's code."""
