"""How a comparison treats a change that edits the test itself."""
