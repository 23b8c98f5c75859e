"""The work of `benchwarden new`: try a program out, and draft the files of its test."""
