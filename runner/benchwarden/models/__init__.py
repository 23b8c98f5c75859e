"""The tiered test of a packaged model."""
