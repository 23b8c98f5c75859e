"""A test's `cutoffs` file, and the bounds that it gives each metric."""
