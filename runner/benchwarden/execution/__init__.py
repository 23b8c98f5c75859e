"""Where and how samples run: environments, the journal and executors."""
