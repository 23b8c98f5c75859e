"""What the fork server loads once, so that no forked `benchwarden` command has to.

It walks the package, since a list of modules would go stale unnoticed.
"""

import gc
import os
import pkgutil
import sys
import tempfile
from importlib import import_module

import pytest  # noqa: F401  (multiprocessing runs pytest's script again in each child)

import benchwarden
from benchwarden.cli.main import main
from benchwarden.report.html.renderer import shared_environment

# The readers of these formats need an extra, and their libraries would make every fork slower.
_LEFT_OUT = ("__main__", "arrays.hdf5", "arrays.netcdf", "arrays.parquet")
_FOR_WINDOWS = "worker.windows"


def run_command(arguments, cwd, env, output):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(file, 1)
    os.dup2(file, 2)
    sys.argv = ["benchwarden", *arguments]
    main()


def _preload():
    for module in pkgutil.walk_packages(benchwarden.__path__, "benchwarden."):
        if not (module.name.endswith(_LEFT_OUT) or _FOR_WINDOWS in module.name):
            import_module(module.name)
    templates = shared_environment()
    for name in templates.list_templates():
        templates.get_template(name)
    # Otherwise each child's garbage collector would visit, and so copy, all that is loaded.
    gc.freeze()


_preload()
