"""The ways to run a model: its `run.sh`, a container or a server."""
