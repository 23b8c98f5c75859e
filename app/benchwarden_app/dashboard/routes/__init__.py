"""The dashboard's pages, forms and JSON API."""

from benchwarden_app.dashboard.routes import api, forms, pages, results

ROUTERS = [pages.router, results.router, forms.router, api.router]
