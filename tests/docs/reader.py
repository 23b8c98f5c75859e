"""A reader who follows a section of the manual word for word, in a scratch project."""

import doctest
import re
import shlex
import shutil
import subprocess
from contextlib import chdir

from benchwarden.definitions.catalog import list_tests
from benchwarden.definitions.files.observers import read_observers
from benchwarden.definitions.loader import load_definition
from benchwarden.definitions.project import load_project
from benchwarden.models.hub_file import read_hub
from tests.support.tools import ROOT, program

ACTION = "OWNER/benchwarden@COMMIT"


class Reader:
    def __init__(self, project):
        self.project = project
        self.fills_in = {"CLONE": shlex.quote(str(ROOT))}
        """What the reader types in place of the manual's words, such as a database's address."""

    def follow(self, blocks):
        ways = {"sh": self._type, "console": self._type_and_compare, "pycon": self._python}
        files = [block for block in blocks if block.path]
        self._load(files)
        for block in blocks:
            if not (block.is_excused or _is_read(block, blocks)):
                assert block.language in ways and not block.path, (
                    f"{block.where}: nothing runs this block. See .github/CONTRIBUTING.md."
                )
                ways[block.language](block)
        for test in {_test_of(block) for block in files if not block.is_excused} - {None}:
            self._run(test)

    def _load(self, files):
        """Write them, and have the product or a linter read them."""
        for block in files:
            self.project.write(block.path, block.text)
        project = load_project(self.project.root)
        for name, folder in list_tests(project).items():
            load_definition(project, name, folder)
            read_observers(folder)
        for block in files:
            if block.path == "hub.yml":
                read_hub(self.project.root / block.path)
            elif block.path.startswith(".github/workflows/"):
                self._lint(block)

    def _lint(self, workflow):
        # As a local action, so that its inputs are checked too.
        shutil.copy(ROOT / "action.yml", self.project.root)
        file = self.project.write(workflow.path, workflow.text.replace(ACTION, "./"))
        self._expect(self._shell(shlex.join([program("actionlint"), str(file)])), 0, workflow)

    def _run(self, test):
        ran = self.project.run(test)
        assert ran.returncode == 0, ran.stdout
        assert self.project.result(test)["warnings"] == []

    def _type(self, block):
        for line in block.text.splitlines():
            code = re.search(r"# exits (\d+)", line)
            self._expect(self._command(line), int(code[1]) if code else 0, block)

    def _type_and_compare(self, block):
        before, *exchanges = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
        assert not before, f"{block.where}: start with '$ ' and a command"
        for line, _, shown in (each.partition("\n") for each in exchanges):
            assert _rounded(self._command(line).stdout) == _rounded(shown), block.where

    def _python(self, block):
        example = doctest.DocTestParser().get_doctest(block.text, {}, block.where, None, None)
        with chdir(self.project.root):
            failed, tried = doctest.DocTestRunner(verbose=False).run(example)
        assert tried and not failed, block.where

    def _command(self, line):
        for shown, typed in self.fills_in.items():
            line = line.replace(shown, typed)
        name, *arguments = shlex.split(line, comments=True)
        # Forked, which is quicker than from a shell.
        return self.project.benchwarden(*arguments) if name == "benchwarden" else self._shell(line)

    def _shell(self, line):
        how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        where = {"cwd": self.project.root, "env": self.project.env}
        return subprocess.run(["bash", "-eo", "pipefail", "-c", line], **where, **how)

    @staticmethod
    def _expect(done, code, block):
        assert done.returncode == code, f"{block.where}: {done.args}\n{done.stdout}"


def _is_read(block, section):
    """Whether it is a file that a parser, a run of its test or a command of the section reads."""
    return block.path and (
        block.path in ("benchwarden.yml", "hub.yml")
        or block.path.startswith(".github/workflows/")
        or _test_of(block)
        or any(block.path in other.text for other in section if not other.path)
    )


def _test_of(block):
    """The name of the test that the file belongs to, if any."""
    return (found := re.fullmatch(r"scientific/(.+)/[^/]+", block.path)) and found[1]


def _rounded(output):
    """The last digits of a number depend on the processor."""
    return re.sub(r"\d+\.\d{13,}", lambda number: f"{float(number[0]):.10g}", output)
