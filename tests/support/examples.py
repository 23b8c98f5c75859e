"""The shipped examples, as a user's own copy, and a harmful change to each."""

import shutil
from pathlib import Path

import benchwarden

EXAMPLES = Path(benchwarden.__file__).parent / "examples"

# The file under test, a piece of one of its lines, and what the mistake makes of it.
REGRESSIONS = {
    "antenna": ("yagi.nec", "0.20 0.220", "0.20 0.230"),
    "circuit": ("tank.cir", "maxord=2", "maxord=1"),
    "fluid": ("in.fluid", "tail yes", "tail no"),
    "lj": ("search.py", "STEP = 0.45", "STEP = 0.1"),
    "vina": ("dock.py", "= HYDROGEN_BOND[scoring]", "= -HYDROGEN_BOND[scoring]"),
    "solubility": ("model.py", "includeHs=True", "includeHs=False"),
}
BROKEN_INTEGRATOR = ("in.fluid", "all nve\n", "all nve/limit 0.016\n")


def copy_example(name, folder):
    """Make `folder` a test directory that holds the example, and return it."""
    ignore = shutil.ignore_patterns("__pycache__")
    return Path(shutil.copytree(EXAMPLES / name, folder, ignore=ignore, dirs_exist_ok=True))


def plant_regression(name, folder, mistake=None):
    """Spoil one line of the code under test in `folder`, a copy of the example."""
    file_name, healthy, harmful = mistake or REGRESSIONS[name]
    file = Path(folder) / file_name
    code = file.read_text(encoding="utf-8")
    assert code.count(healthy) == 1, f"{file} should hold {healthy!r} once"
    file.write_text(code.replace(healthy, harmful), encoding="utf-8")
