"""The pages and the API through which people see what the App knows."""
