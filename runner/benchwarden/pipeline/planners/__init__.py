"""What to do next on one commit. Nothing here runs or writes anything."""
