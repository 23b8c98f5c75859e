"""The result folder (`--out`) and the files in it."""
