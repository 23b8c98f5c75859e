"""The noise of a measure, and tests of whether two sides differ."""
