"""All that the dashboard serves."""

from benchwarden_app.dashboard import api, api_docs, forms, pages, stored_pages

ROUTERS = [pages.router, stored_pages.router, forms.router, api.router, api_docs.router]
