"""Planners, and the stages that take a test from its definition to its result."""
