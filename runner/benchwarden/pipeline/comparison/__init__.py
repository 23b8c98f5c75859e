"""Setting a head against its base."""
