"""Setting a repository up: its build, a trial of its program, and the files of a first test."""
