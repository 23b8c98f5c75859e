"""Planners decide what to do next on one commit. They run nothing and write nothing."""
