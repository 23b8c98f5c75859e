"""The HTTP routes outside the dashboard: webhooks, health checks and set-up."""
