"""What is recorded about a test: the state of its journal, and the rows of its samples."""
