"""The places that a model's files are downloaded from."""
