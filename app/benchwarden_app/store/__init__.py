"""The database, which holds all of the App's state, so that a restart loses nothing."""
