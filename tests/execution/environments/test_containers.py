"""Tests in containers, with the real Apptainer and Podman."""

import hashlib
import json
import os
import shutil
import signal
import socket
from pathlib import Path

import psutil
import pytest

from benchwarden.execution.environments.declaration import read_kind
from benchwarden.execution.source import WorkingTree
from tests.support.environments import METRIC
from tests.support.images import add_python, use_engine, write_root
from tests.support.model_image import Registry
from tests.support.model_servers import serving
from tests.support.processes import wait_until
from tests.support.slurm import running_slurm, use_slurm
from tests.support.wheels import write_wheel

pytestmark = pytest.mark.slow

DEFINITION = """
    Bootstrap: localimage
    From: {root}
    %files
        version /version
    %post
        echo 'echo x = $(($(cat /version) * $FACTOR))' > /bin/solver
        chmod +x /bin/solver
    %environment
        export FACTOR={factor}
"""


def define(project, factor=1, version=1):
    root = write_root(project.root.parent / "root")
    project.write("image/lab.def", DEFINITION.format(root=root, factor=factor))
    project.write("image/version", str(version))
    return project.commit()


def settings(project, **keys):
    file = project.root / "benchwarden.yml"
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | keys))


class Ready:
    """A ready image whose name stays while its content changes."""

    def __init__(self, project, engine):
        self.folder, self.engine = project.root.parent, engine
        self.call = use_engine(project, engine)
        self.name = str(self.folder / "lab.sif") if engine == "apptainer" else "localhost/lab:1"
        settings(project, environment={"image": self.name})

    def release(self, x):
        root = write_root(self.folder / "root", x)
        if self.engine == "apptainer":
            self.call("--silent", "build", "--force", self.name, root)
            return digest_of(self.name)
        return self.call("import", "-q", shutil.make_archive(root, "tar", root), self.name)


def digest_of(file):
    return "sha256:" + hashlib.sha256(Path(file).read_bytes()).hexdigest()


def images(project):
    return set(project.state.glob("environments/*/image.sif"))


def passed(project, *arguments):
    ran = project.run(*arguments)
    assert ran.returncode == 0, ran.stdout
    return project.samples()[0]["x"]


def assert_worse_in_another_image(project, *arguments):
    ran = project.run(*arguments)
    assert project.result()["state"] == "failed", ran.stdout
    head = project.result()["environment"]["image"].removeprefix("sha256:")[:12]
    assert "The environments differ: the image " in project.result()["reason"]
    assert f" → {head}." in project.result()["reason"]


def test_a_change_of_a_definition_or_of_a_file_that_it_copies_is_judged(project):
    use_engine(project, "apptainer")
    settings(project, environment="image/lab.def")
    project.add_test(f"{METRIC}command: solver")
    base = define(project)

    define(project, factor=9)
    assert_worse_in_another_image(project, "--base", base)
    made = images(project)
    project.write("code.py", "new = True")
    project.add_test(f"{METRIC}command: solver; true")
    assert (passed(project), images(project)) == ("9", made)

    define(project, version=5)
    assert_worse_in_another_image(project, "--base", base)
    assert project.samples()[0]["x"] == "5"


@pytest.mark.parametrize("copied", ["lib", "l*b/", "lib/a.py", "link", "holder", "../lib", "'a b'"])
def test_an_image_depends_on_the_files_that_it_copies_and_no_others(project, copied):
    file = project.write("image/lab.def", f"Bootstrap: scratch\n%FILES\n # notes\n {copied} /opt")
    for name in ("lib/a.py", "notes", "holder/other"):
        project.write(name, "1")
    for name, to in {"link": "lib", "holder/link": "../lib", "a b": "lib/a.py"}.items():
        (project.root / name).symlink_to(to)

    def contents_after(edited):
        project.write(edited, "2")
        return read_kind(file, project.root).contents(WorkingTree(project.root))

    assert contents_after("holder/other") == contents_after("notes") != contents_after("lib/a.py")


@pytest.mark.parametrize("name", ["secret", "absent", "sec*"])
def test_a_strangers_definition_may_not_name_a_hidden_file(project, tmp_path, name):
    (tmp_path / "secret").write_text("private")
    project.write("lab.def", f"Bootstrap: scratch\n%files\n{tmp_path / name}")
    project.add_test("environment: lab.def\ncommand: solver")
    project.commit()

    assert f"untrusted code may not read {tmp_path / name}." in project.run("--untrusted").stdout


def test_a_change_of_a_definition_is_judged_on_slurm_where_a_sandbox_holds_an_image_too(
    project, tmp_path
):
    use_engine(project, "apptainer")
    with running_slurm() as slurm:
        use_slurm(project, slurm)
        settings(project, environment="image/lab.def")
        project.add_test(f'{METRIC}command: test -n "$SLURM_JOB_ID"; solver')
        base = define(project)
        define(project, factor=9)

        assert_worse_in_another_image(project, "--base", base, "--platform", "hpc")

        digest = project.result()["environment"]["image"]
        [made] = (each for each in images(project) if digest_of(each) == digest)
        image = str(shutil.copy(made, tmp_path / "lab.sif"))
        settings(project, environment={"image": image}, sandbox_readable=[image])
        project.add_test('command: test "$BENCHWARDEN_SANDBOX"; test "$SLURM_JOB_ID"; solver')
        project.commit()
        assert passed(project, "--untrusted", "--platform", "hpc") == "9"


@pytest.mark.parametrize("engine", ["apptainer", "podman"])
def test_an_image_that_changed_under_its_name_reuses_no_stored_base(project, engine):
    image = Ready(project, engine)
    project.write("run.sh", "solver")
    noisy = METRIC.replace("deterministic: true", "samples: 6")
    project.add_test(f"{noisy}command: sh {{source}}/run.sh {{seed}}")
    base = project.commit()
    old = image.release(1)
    assert passed(project, "--rev", base) == "1"
    assert project.result()["environment"]["image"] == old
    stored = set(project.state.glob("bases/*/"))
    earlier = shutil.copytree(project.out / "t", project.out.with_name("earlier"))
    new = image.release(9)
    project.write("run.sh", "solver; true")

    assert passed(project, "--base", base) == "9"

    assert project.result()["environment"]["image"] == new
    assert len(set(project.state.glob("bases/*/")) - stored) == len(stored) == 1
    project.benchwarden("replay", earlier, "--out", project.out)
    assert (project.result()["environment"]["image"], project.samples()[0]["x"]) == (old, "1")


@pytest.mark.parametrize("engine", ["apptainer", "podman", "docker"])
def test_builds_scripts_and_samples_get_their_variables_and_none_of_the_machines(project, engine):
    Ready(project, engine).release(3)
    (data := project.root.parent / 'a, "b": c').mkdir()
    (data / "file").write_text("$(odd) 'text'")
    test = {
        "build": "solver > built",
        "prepare": "cat {source}/built > x",
        "env": {"OWN": "$(odd) 'text'"},
        "data": {"d": {}},
        "command": 'test "$OWN$CC" = "$(cat {data.d}/file)"; cat {prepared}/x > {output}',
    }
    check = 'test "$(solver)" = "x = 3"; test -s "$BENCHWARDEN_SAMPLES"'
    project.add_test(json.dumps(test), files={"4.check.sh": check})
    settings(project, data={"d": str(data)})
    project.commit()
    project.env["CC"] = "the machine's"

    assert passed(project, "--rev", "HEAD") == "3"


def sleepers(seconds):
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if each.info["cmdline"] == ["sleep", seconds]]


@pytest.mark.parametrize("engine", ["apptainer", "podman"])
@pytest.mark.parametrize("end", ["time", "cancel"])
def test_a_time_out_and_a_cancel_leave_no_process(project, engine, end):
    (image := Ready(project, engine)).release(1)
    seconds = f"{os.getpid()}000"
    limit = "resources: {time: 3s}" if end == "time" else ""
    project.add_test(f"command: setsid sleep {seconds} & sleep {seconds}\n{limit}")

    with project.start("run", "--out", project.out) as process:
        if end == "cancel":
            wait_until(lambda: len(sleepers(seconds)) == 2)
            process.send_signal(signal.SIGTERM)
        said = process.communicate()[0]

    assert ("overran its time limit" in said) == (end == "time"), said
    wait_until(lambda: not sleepers(seconds))
    assert engine == "apptainer" or not image.call("ps", "--all", "--quiet")


def test_a_strangers_definition_is_built_and_run_in_the_sandbox(project, tmp_path):
    use_engine(project, "apptainer")
    project.env["HOME"] = str(home := tmp_path / "home")
    home.mkdir()
    (secret := home / "secret").write_text("private")
    settings(project, environment="image/lab.def", sandbox_readable=[str(tmp_path / "root")])
    with socket.create_server(("127.0.0.1", 0)) as server:
        tries = [f"cat {secret}", "cat /stolen", "touch {source}/new"]
        tries.append(f"nc 127.0.0.1 {server.getsockname()[1]} -e cat /version")
        refused = "".join(f"if {each}; then exit 1; fi; " for each in tries)
        project.add_test(f"{METRIC}command: {refused}touch {project.state}/new || true; solver")
        base = define(project)
        define(project, factor=9)
        with (project.root / "image/lab.def").open("a") as file:
            file.write(f"%setup\ncp {secret} $APPTAINER_ROOTFS/stolen || true\n")
        project.commit()

        assert_worse_in_another_image(project, "--untrusted", "--rev", "HEAD", "--base", base)

    assert project.samples()[0]["x"] == "9"
    assert not (project.state / "new").exists()


def test_a_tag_is_followed_when_it_moves_and_stored_once_while_it_stays(project, tmp_path):
    def archive(x):
        root = write_root(tmp_path / "root", x)
        return Path(shutil.make_archive(root, "tar", root)).read_bytes()

    use_engine(project, "apptainer")
    project.add_test("command: solver")
    project.env["APPTAINER_NOHTTPS"] = "1"
    with serving(registry := Registry(archive(1))) as address:
        settings(project, environment={"image": address.replace("http", "docker") + "/lab:1"})
        assert (passed(project), passed(project), len(images(project))) == ("1", "1", 1)
        registry.publish(archive(9))
        assert passed(project) == "9"


def test_a_sandbox_refuses_podman(project):
    Ready(project, "podman")
    project.add_test("command: solver")
    project.commit()
    folders = project.env["PATH"].split(os.pathsep)
    without = (each for each in folders if not Path(each, "apptainer").exists())

    project.run("--untrusted", env={"PATH": os.pathsep.join(without)})

    assert project.result()["state"] == "error"
    assert "needs apptainer" in project.result()["reason"]
    assert "sandboxes can use no other engine" in project.result()["reason"]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("install: [numpy]", "image has no python3 on its PATH"),
        ("metrics: {t: {measure: mean, column: cpu_seconds}}", "cannot judge cpu_seconds"),
        ("environment: {image: lab.sif}", "must give the full path of lab.sif"),
    ],
)
def test_what_an_image_cannot_do_is_refused(project, keys, said):
    Ready(project, "podman").release(1)
    project.add_test(f"{keys}\ncommand: solver")

    ran = project.run()

    assert ran.returncode
    assert said in " ".join(ran.stdout.split())


def test_a_program_of_the_image_does_not_pass_for_the_commits(project):
    Ready(project, "podman").release(1)
    project.write("input", "")
    project.add_test(f"{METRIC}command: solver {{source}}/input")
    project.add_test(f"{METRIC}command: solver", name="bare")
    project.write("solver.c", "int x = 1;")
    base = project.commit()
    project.write("solver.c", "int x = 9;")

    project.run("--base", base)

    assert "`solver` is the image's /bin/solver" in project.result()["reason"]
    assert "nothing in the test leads to a commit's code" in project.result("bare")["reason"]


def test_python_in_an_image_has_its_packages_listed_and_takes_more(project, tmp_path):
    image = Ready(project, "podman")
    packages = add_python(write_root(tmp_path / "root"))
    (packages / "lab-1.dist-info").mkdir(parents=True)
    (packages / "lab.py").write_text("X = 1")
    image.release(None)
    project.write("lab.py", "X = 1")
    command = "python3 -c 'import lab; print(\"x =\", lab.X)' {source}"
    project.add_test(f"{METRIC}command: {command}")
    base = project.commit()
    project.write("lab.py", "X = 9")

    project.run("--base", base)

    assert "imports lab from /usr/local" in project.result()["reason"]
    assert project.result()["environment"]["packages"] == {"lab": "1"}

    write_wheel(project.root / "wheels", "more", 2, "X = 2")
    files = {"4.check.py": "import benchwarden, lab, more"}
    install = "install: [--no-index, -f wheels, more]"
    project.add_test(f"{install}\ncommand: {command.replace('lab', 'more')}", files=files)
    assert passed(project) == "2"
