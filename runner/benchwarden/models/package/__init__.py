"""Readers and checks for the files of a packaged model. None of them runs the model."""
