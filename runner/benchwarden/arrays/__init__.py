"""Files of arrays, read in pieces so that their size does not matter."""
