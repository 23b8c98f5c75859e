"""Comparing two files element by element. Start reading at `compare.py`."""
