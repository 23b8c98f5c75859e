"""Watching tracked branches: rolling runs, breakages, their culprits, and who is told."""
