"""Posting results to GitHub. What is posted (`outcome`, `checks`, `rollup`) does no I/O."""
