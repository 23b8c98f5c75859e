"""A model laid over its reference: reading both, pairing their atoms, and superposing them."""
