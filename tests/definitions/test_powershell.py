"""Commands under `shell: pwsh`, run by the real PowerShell."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchwarden.definitions.command import in_shell, parse_command
from tests.support.tools import program

VALUES = [
    *("007", "1kb", "-a.b", "--x", "*", "~", "", " two  words ", "a,b", "@x", "#x", "C:\\dir\\"),
    *("$(exit 9)", "$HOME", "`n", "it's", '"; exit 9; "', "‘curly’ “ones”", "é→", "a\nb", '\n"@'),
]
PRINT = "{python} -c 'import json, sys; print(json.dumps(sys.argv[1:]))'"


@pytest.fixture
def env(tmp_path):
    path = f"{Path(program('pwsh')).parent}{os.pathsep}{os.environ['PATH']}"
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    return quiet | {"PATH": path, "HOME": str(tmp_path), "LANG": "C.UTF-8"}


def run(command, env, **values):
    line = parse_command(in_shell("pwsh", command)).fill(values | {"python": sys.executable})
    return subprocess.run(["bash", "-c", line], env=env, capture_output=True, text=True)


@pytest.mark.slow
def test_values_stay_text_wherever_they_stand(env):
    places = {
        "V": "V",
        "V/x.txt": "V/x.txt",
        "--name=V": "--name=V",
        "'<V>'": "<V>",
        '"<V>"': "<V>",
        '"$("<" + \'V\')"': "<V",
        '"$own"': "V",
        '@"\n<V>\n"@': "<V>",
        "@'\n<V>\n'@": "<V>",
    }
    lines = [
        f"$own=V # V isn't run\nif ($true) {{ {PRINT} {' '.join(places)} }}".replace(
            "V", f"{{v{number}}}"
        )
        for number in range(len(VALUES))
    ]

    ran = run("\n".join(lines), env, **{f"v{at}": value for at, value in enumerate(VALUES)})

    assert ran.stderr == ""
    assert list(map(json.loads, ran.stdout.splitlines())) == [
        [each.replace("V", value) for each in places.values()] for value in VALUES
    ]


def test_a_list_becomes_several_words_or_none(env):
    ran = run(
        f"{{launcher}} {PRINT} {{words}} `\n  {{one}}",
        env,
        launcher=[],
        words=["a b", "c"],
        one="1",
    )

    assert json.loads(ran.stdout) == ["a b", "c", "1"]


@pytest.mark.parametrize(
    ("failing", "code"), [("{python} -c 'exit(7)'", 7), ("Get-Item no-such-file", 1)]
)
def test_the_first_failure_ends_the_command(env, failing, code):
    ran = run(f"{failing}\necho 'went on'", env)

    assert (ran.returncode, ran.stdout) == (code, "")


@pytest.mark.slow
def test_a_test_builds_prepares_and_samples_in_powershell(project, env):
    project.write("benchwarden.yml", "shell: pwsh\nbuild: Set-Content built (1 + 1)\n")
    project.add_test(
        """
        shell: pwsh
        targets: ["it's $a"]
        prepare: Set-Content {prepared}/name {target}
        command: |
          $name, $built = (Get-Content {prepared}/name), (Get-Content {source}/built)
          [pscustomobject]@{name = $name; x = $built / 4} | Export-Csv {output}
        metrics: {x: {measure: mean, column: x, better: lower}}
        """,
        "target x\n* 1",
    )
    project.commit()
    project.env |= env

    ran = project.run()

    assert ran.returncode == 0, ran.stdout
    assert [(row["name"], row["x"]) for row in project.samples()] == [("it's $a", "0.5")]


def test_a_backslash_before_a_placeholder_is_refused(project):
    project.add_test("shell: pwsh\ncommand: Get-Content {test}\\{target}\ntargets: [a]")

    ran = project.benchwarden("check")

    assert ran.returncode == 2
    assert "Write /{target}." in ran.stdout
