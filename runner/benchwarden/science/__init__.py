"""Measures, formulas, bounds and statistics. This package does no I/O."""
