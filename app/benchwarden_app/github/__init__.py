"""Access to GitHub's API with the App's credentials."""
