"""The test of a packaged model, at four levels. Start reading at `validation.py`."""
