"""What the App serves over HTTP."""
