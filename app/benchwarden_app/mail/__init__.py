"""Mail is queued in the database and sent by its own thread, so that SMTP blocks nothing else."""
