"""The environment variables that a model gets, and the secrets to mask in what it prints."""

import os
import re

from benchwarden.execution.worker.secrets import Secrets
from benchwarden.execution.worker.variables import Variables, isolated
from benchwarden.models.environments.private_folders import user_settings
from benchwarden.models.request import LoadedRequest

_FOR_RECIPES = ("CONDARC", "GIT_SSL_CAINFO")
_REDIRECTING = re.compile(
    r"VIRTUAL_ENV|CONDA_(PREFIX|DEFAULT_ENV|ENVS_PATH)|PIP_(TARGET|PREFIX|ROOT|SRC|LOG|PYTHON)"
    r"|XDG_(\w+_HOME|RUNTIME_DIR)|CARGO_HOME"
)
"""These would lead an installer to the user's own folders."""


def model_variables(request: LoadedRequest, installing: bool = False) -> dict[str, str]:
    """Those of a sample. Only an installation also gets mirrors and proxies."""
    allowed = Variables.allowed(dict.fromkeys(request.env), None)
    downloads = allowed.downloads() | {n: os.environ[n] for n in _FOR_RECIPES if n in os.environ}
    # A sample's variables are chosen already, and include what its platform sets.
    env = dict(os.environ) if request.is_sample else allowed.resolve()
    env = {name: to for name, to in env.items() if name not in downloads}
    env |= (downloads if installing else {}) | allowed.own
    return {name: to for name, to in isolated(env).items() if not _REDIRECTING.fullmatch(name)}


def model_secrets(request: LoadedRequest) -> Secrets:
    """Of all variables, since git and the container engine get them all, and of all addresses."""
    sources = request.hub.sources
    others = [("URL", request.url or ""), ("OWNER", sources.owner), ("BUCKET", sources.bucket)]
    for file in user_settings().values():
        text = file.read_text(errors="replace")
        others += [("SETTINGS", address) for address in re.findall(r"""\w+://[^\s"']+""", text)]
        others += [("PASSWORD", word) for word in re.findall(r"\bpassword[\s=]+(\S+)", text)]
    return Secrets(os.environ, request.env, others)
