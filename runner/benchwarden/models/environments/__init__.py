"""The environment that is built from a model's recipe."""
