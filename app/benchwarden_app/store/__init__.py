"""The database: all that the App knows, so that a restart loses nothing."""
