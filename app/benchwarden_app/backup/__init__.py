"""Export and import of the App's whole database."""
