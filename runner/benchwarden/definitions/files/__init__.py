"""Readers for a test's other files: scripts, targets, the readme and the rest."""
