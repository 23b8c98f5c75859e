"""The statistical analysis of two sides' samples."""
