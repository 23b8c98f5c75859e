"""The separate process in which tests' own measures run."""
