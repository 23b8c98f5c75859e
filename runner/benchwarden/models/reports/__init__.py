"""The results of a model test, on the screen and in files."""
