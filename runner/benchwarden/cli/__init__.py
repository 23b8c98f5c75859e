"""The `benchwarden` command line."""
