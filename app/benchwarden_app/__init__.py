"""The GitHub App: it queues, dispatches and reports the runs of many repositories."""
