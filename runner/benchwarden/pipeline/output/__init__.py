"""The result folder, and what goes into it."""
