"""The dashboard's pages, forms and JSON API."""

from benchwarden_app.dashboard.routes import api, api_docs, forms, pages, results

ROUTERS = [pages.router, results.router, forms.router, api.router, api_docs.router]
