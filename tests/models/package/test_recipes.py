"""What install.yml and Dockerfiles say, and whether it is pinned."""

from pathlib import Path

import pytest

from benchwarden.models.environments.command_shims import without_system_removals
from benchwarden.models.environments.isolation import PrivateFolders
from benchwarden.models.hub import built_in_hub
from benchwarden.models.package.recipe import read_recipe


def recipe_of(model):
    layout = built_in_hub().layout_of(model.folder)
    return read_recipe(model.folder / layout.install, layout, "conda-forge")


@pytest.mark.parametrize(
    ("given", "line"),
    [
        (["pip", "six", "1.16"], "pip install six==1.16"),
        (["pip", "a[b]", "1", "--index-url", "u"], "pip install 'a[b]==1' --index-url u"),
        (["pip", "git+https://h/r@v1", "--no-deps"], "pip install git+https://h/r@v1 --no-deps"),
        (["conda", "pandas", "1.3.5"], "conda install pandas=1.3.5"),
        (["conda", "a", "1", "default", "b", "-y"], "conda install a=1 -c conda-forge -c b -y"),
        (["conda", "install", "-y", "-c", "b", "a=1"], "conda install -y -c b a=1"),
        (["pip", "a", "1", "--index-url u"], "pip install a==1 --index-url u"),
        (["conda", "a", "1", "-c b"], "conda install a=1 -c b"),
        ("pip install dist/*.whl", "pip install dist/*.whl"),
        ("pip install six>=1.16", "pip install 'six>=1.16'"),
        ("pip install six==1.16 > log", "pip install six==1.16 > log"),
    ],
)
def test_a_command_becomes_a_line_of_shell(model, given, line):
    model.install(given)

    assert recipe_of(model).commands == [line]


def test_a_dockerfile_gives_its_python_its_lines_and_its_variables(model):
    lines = ["MAINTAINER us", "ENV A=1 B='2 3'", "run pip install a==1 \\", " # why", "  b==2"]
    model.as_bentoml(*lines, 'RUN ["echo", "a b"]', base="bentoml/model-server:0.11.0-py37")

    recipe = recipe_of(model)

    assert recipe.python == "3.7"
    assert recipe.commands == ["pip install a==1 b==2", "echo 'a b'"]
    assert recipe.variables == [("A", "1"), ("B", "2 3")]


PINNED = [
    "pip install name[extra]==1.0 six==1.16 rdkit-pypi==2022.3.1b1",
    "pip install --no-build-isolation git+https://example.org/a.git@d552f93",
    "pip install torch==2.4.1+cpu --index-url https://example.org/cpu",
    "pip install a==1 --extra-index-url https://a.example --extra-index-url https://b.example",
    "conda install -c conda-forge -y openjdk=11 conda-forge::xtb=6.5.1=h03160e7_1",
    "conda create -n old python=2.7 -y",
    "conda install model/framework/tool-1.0.tar.bz2",
    "curl -L https://example.org/lab/tool/v1.2/get.sh | bash",
    "wget -O- https://example.org/lab/tool/d552f93/get.sh | sh",
    "wget https://example.org/main/a && sha256sum -c sums",
    "git clone https://example.org/a && cd a && git checkout d552f93",
    "conda install https://example.org/pkgs/main/noarch/a-1.2-0.conda",
    "git clone --branch v1.2 https://example.org/a",
    "sudo apt install -y libxrender1 && wget https://example.org/a",
    "V=1.2 && pip install a==$V 2>&1 > log  # isn't it pinned",
    "pip install 'a>=1,==1.2' 'b (==2)' 'c==3; python_version > \"3\"'",
    "pip install -r pinned.txt",
    "pip install -e model/framework/own && echo 'a # b'",
    "conda env create -f environment.yml",
]
UNPINNED = [
    "pip install a==1 b",
    "pip3 install --upgrade b",
    "python -m pip install b",
    "apt-get update && pip install b; echo done",
    "conda install -c conda-forge b",
    "conda run -n old pip install b",
    "bash -c 'pip install b'",
    "pip install b==latest",
    "pip install b=1.0",
    "pip install -r loose.txt",
    "pip install --requirement=loose.txt",
    "pip install -rloose.txt",
    "cd model && pip install -r ../loose.txt",
]
MOVING = ["pip install 'b>=1.0'", "pip install b==1.*", "pip install git+ssh://git@example.org/b"]
MOVING += ["pip install -r https://example.org/requirements.txt"]
MOVING += [
    "curl -sSL https://example.org/lab/tool2.0/main/install.sh | bash",
    "curl -L https://example.org/get.sh|sudo -E bash -",
    'bash -c "$(curl -fsSL https://example.org/get.sh)"',
    "bash <(wget -O- https://example.org/get.sh)",
    "wget https://example.org/lab/tool/archive/refs/heads/next.zip",
    "git clone https://example.org/a",
    "pip install git+https://example.org/a.git@main",
    "pip install https://example.org/a/archive/master.zip",
]


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        *((line, True) for line in PINNED),
        *((line, False) for line in UNPINNED),
        *((line, "warning") for line in MOVING),
    ],
)
def test_every_package_anywhere_in_a_line_must_be_pinned(model, check, line, outcome):
    model.as_bentoml(f"RUN {line}")
    model.write("pinned.txt", "a==1  # why\n--index-url https://example.org\n-r pinned.txt\n")
    model.write("loose.txt", "-r pinned.txt\nb\n")

    assert check().checks["dockerfile_check"] == outcome


@pytest.mark.parametrize("old", ["WORKDIR /repo", "COPY . /repo", "-py311"])
def test_a_dockerfile_must_name_its_python_and_copy_the_model(model, check, old):
    model.as_bentoml()
    model.replace("Dockerfile", old, "")

    assert check().failed == ["dockerfile_check"]


def test_a_package_on_a_continued_line_must_be_pinned(model, check):
    model.install("pip install a==1 \\\n b")

    assert check().failed == ["install_yaml_check"]


@pytest.mark.parametrize(
    ("line", "run"),
    [
        ("make && rm -rf /var/lib/apt/lists/* /tmp/*", "make && rm -f -rf /tmp/*"),
        ('sudo rm -r ~/.cache "/opt/a b" /root/a; ls /', "sudo rm -f -r ~/.cache /root/a; ls /"),
        ("bash -c 'rm -r /usr/*' && rm a 2> /dev/null", "bash -c 'rm -f -r' && rm a 2> /dev/null"),
        ("/bin/rm /tmpfiles /tmp/mine.zip", "/bin/rm -f /tmp/mine.zip"),
        ("rm mine.zip && confirm /a --rm /b", "rm mine.zip && confirm /a --rm /b"),
    ],
)
def test_a_removal_of_system_files_is_left_out(line, run):
    assert without_system_removals(line) == run


@pytest.mark.parametrize(
    ("line", "run"),
    [
        ("cd /tmp && cp a '/root/b' >/var/tmp/c", "cd /P/tmp && cp a '/P/root/b' >/P/tmp/c"),
        ("curl -o/tmp/a --x=/tmp file:///tmp/a", "curl -o/P/tmp/a --x=/P/tmp file:///P/tmp/a"),
        ('ls "$A"/tmp $(pwd)/tmp a/tmp /tmpl /var/root https://root/tmp', None),
    ],
)
def test_a_containers_folders_become_private_ones(line, run):
    assert PrivateFolders(Path("/P"), Path("/S")).relocated(line) == (run or line)
