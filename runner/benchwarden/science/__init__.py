"""Measures, derived columns and cutoffs. No I/O."""
