"""Measures: functions from a table's rows to one number, and their keys."""
