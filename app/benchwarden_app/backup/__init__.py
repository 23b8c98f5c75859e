"""Moving all that the App knows out of one database and into another."""
