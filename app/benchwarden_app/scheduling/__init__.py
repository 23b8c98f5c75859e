"""Queueing runs, dispatching their legs and collecting their results."""
