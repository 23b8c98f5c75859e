"""The database queries behind both the pages and the JSON API."""
