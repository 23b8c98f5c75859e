import os

import pytest

from benchwarden.cli.builds import proposed_build


@pytest.mark.parametrize(
    ("files", "start"),
    [
        (["Makefile", "src/a.F90"], "make -B"),
        (["Makefile", "CMakeLists.txt", "a.c"], "cmake"),
        (["Makefile", "a.py"], None),
        (["a.c"], None),
    ],
)
def test_a_build_is_proposed_for_code_to_compile(project, files, start):
    for name in files:
        project.write(name, "")
    build = proposed_build(project.root)
    assert build.startswith(start) if start else build is None


@pytest.mark.parametrize(
    ("makefile", "build"),
    [
        ("CC := cc\n.PHONY: all\nall: sim\ninstall: sim\n", "make -B"),
        ("all: sim \\\n  test install\nsim: a.c\n", "make -B sim"),
        ("run: sim\n\t./sim\nsim: a.c\n", "make -B sim"),
        ("help:\nall: $(PROGRAMS)\n", "make -B all"),
        ("all: $(PROGRAMS) install\n", None),
    ],
)
def test_a_proposed_build_neither_installs_nor_runs(project, makefile, build):
    project.write("Makefile", makefile)
    project.write("a.c", "")
    assert proposed_build(project.root) == build


@pytest.fixture
def compiled(project):
    """A program that looks compiled, newer than its source, and a test that runs it."""
    project.write("Makefile", "all:\n")
    os.utime(project.write("sim.c", ""), (1e9, 1e9))
    project.add_test("command: '{source}/sim'")
    project.commit()
    project.write("sim", "#!/bin/sh\nexit\n\0").chmod(0o755)
    return project


def test_a_program_that_nothing_builds_is_refused_once_its_source_is_newer(compiled):
    fresh = compiled.run()
    assert (fresh.returncode, "warning: sim: nothing builds it" in fresh.stdout) == (0, True)

    os.utime(compiled.root / "sim", (1, 1))

    for command in ("run", "calibrate", "check"):
        refused = compiled.benchwarden(command, "t")
        assert refused.returncode == 2
        assert "sim: it is older than sim.c, and nothing builds it. Put `build: m" in refused.stdout


def test_an_edited_header_that_make_missed_gives_no_green(compiled):
    compiled.write(".gitignore", "sim")
    compiled.write("benchwarden.yml", "build: true make")
    header = compiled.write("sim.h", "")
    compiled.commit()
    os.utime(compiled.root / "sim", (1, 1))
    assert compiled.run().returncode == 0

    header.write_text("#define STEP 2")
    stale = compiled.run()
    assert (stale.returncode, "left sim older than the edited sim.h" in stale.stdout) == (4, True)

    compiled.write("benchwarden.yml", "build: true make && touch sim")
    assert compiled.run().returncode == 0


@pytest.mark.parametrize(("build", "code"), [("make -j {cpus}", 2), ("make clean all || true", 0)])
def test_a_committed_program_must_be_built_from_scratch(compiled, build, code):
    compiled.write("benchwarden.yml", f"build: {build}")
    ran = compiled.run("--rev", compiled.commit())
    assert (ran.returncode, "sim: it is in git" in ran.stdout) == (code, bool(code))
