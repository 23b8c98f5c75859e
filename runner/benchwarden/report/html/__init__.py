"""The HTML page of a result, which is filled in from the files in `../templates/`."""
