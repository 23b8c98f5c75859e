"""Handlers that turn events on GitHub into runs."""
