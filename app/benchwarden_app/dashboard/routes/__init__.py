"""The dashboard's pages, forms and JSON API."""

from benchwarden_app.dashboard.routes import accepting, api, forms, pages, results

# `results` takes any other name under a result for a file's.
ROUTERS = [pages.router, accepting.router, results.router, forms.router, api.router]
