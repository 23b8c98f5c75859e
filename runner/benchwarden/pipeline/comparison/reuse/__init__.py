"""Reuse of the samples of earlier runs."""
