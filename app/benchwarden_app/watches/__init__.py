"""Watching tracked branches: rolling runs, breakages, their culprits, and notifications."""
