"""The key `files`: which files are compared with which, and what `accept` does with them."""
