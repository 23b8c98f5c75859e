"""The entry point of `benchwarden-app`, which also exists without the extra 'app' installed."""

import os
from importlib.util import find_spec

from benchwarden.cli.error_boundary import error_boundary
from benchwarden.errors import UserError

_LIBRARIES = (
    "alembic",
    "fastapi",
    "httpx",
    "prometheus_client",
    "python_multipart",
    "sqlalchemy",
    "uvicorn",
)


def main() -> None:
    os.umask(0o077)  # The database holds private repositories' results, and mail addresses.
    with error_boundary():
        if not all(map(find_spec, _LIBRARIES)):
            raise UserError("the App lacks libraries. Install benchwarden with its extra 'app'.")
        from benchwarden_app.cli import commands

        commands(prog_name="benchwarden-app")


if __name__ == "__main__":
    main()
