"""The plots of samples on a page. Start reading at `panels.py`."""
