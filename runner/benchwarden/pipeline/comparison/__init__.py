"""The comparison of a head commit with its base."""
