"""The `benchwarden` command: one file per command, one error boundary."""
