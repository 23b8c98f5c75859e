"""The result of a test: its model, and how it is stored."""
