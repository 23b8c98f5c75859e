"""One reader for each form of table: delimited text, JSON and Rosetta score files."""
