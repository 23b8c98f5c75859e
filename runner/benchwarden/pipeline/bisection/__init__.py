"""Finding the commit that broke a test."""
