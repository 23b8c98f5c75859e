"""The environments that tests run in. `kind.py` has the protocol, and `declaration.py` the list."""
