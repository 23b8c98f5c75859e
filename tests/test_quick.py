import re
import subprocess
import sys

import pytest

from tests.support.tools import ROOT


@pytest.mark.slow
def test_make_quick_tests_every_layer_and_the_app():
    layers = {file.parent.name for file in ROOT.glob("runner/benchwarden/*/__init__.py")}
    command = [sys.executable, "-m", "pytest", "--quick", "--collect-only", "--quiet"]

    listed = subprocess.check_output(command, cwd=ROOT, text=True)

    assert "pipeline" in layers
    assert {*layers, "app"} - set(re.findall(r"(?m)^tests/(\w+)/.*::", listed)) == set()
