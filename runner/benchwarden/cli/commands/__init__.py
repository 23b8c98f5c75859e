"""One module for each command. Heavy libraries load only when a command runs."""
