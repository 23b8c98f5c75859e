"""Running a test again as it was captured."""
