"""The key `model:` of a test, and the types that it shares with `benchwarden test-model`."""
