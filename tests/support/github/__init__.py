"""A stateful GitHub on loopback. `server` has HTTP and faults, and `*routes` the endpoints."""
