"""The dashboard: web pages and a JSON API over the App's database."""
