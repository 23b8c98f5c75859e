"""Setting a repository up: its build, a tryout of its program, and the files of a first test."""
