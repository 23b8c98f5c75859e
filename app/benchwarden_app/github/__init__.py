"""Speaking to GitHub as the App."""
