from dataclasses import replace

from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.variables import Variables


def test_a_later_wrapper_goes_around_an_earlier_one():
    inner = Launcher(["env", "WHO=inner"], {"KEPT": "1"})
    launcher = inner.wrapped(["env", "WHO=outer", "OUTER=2"], {"ADDED": "3"})
    ran = launcher.capture(["sh", "-c", "echo $WHO $KEPT $OUTER $ADDED $OWN"], {"OWN": "4"})
    assert ran.stdout == b"inner 1 2 3 4\n"


def test_a_setup_runs_inside_the_wrapper():
    plain = Variables.allowed({}, 'export SEEN="${WRAPPED-no}"')
    wrapped = replace(plain, launcher=Launcher(["env", "WRAPPED=yes"]))
    assert (plain.resolve()["SEEN"], wrapped.resolve()["SEEN"]) == ("no", "yes")
