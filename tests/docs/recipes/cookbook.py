"""The recipes of docs/recipes.md, set up in a project as a reader would."""

import csv
import shlex
import shutil
from pathlib import Path

from tests.docs.manual import blocks

PAGE = "docs/recipes.md"
PROGRAMS = Path(__file__).with_name("programs")


class Recipe:
    def __init__(self, project, title, program):
        self.project = project
        self.commands = []
        """The arguments of each `benchwarden run` that the recipe shows."""
        found = blocks(PAGE, title)
        assert found, f"{PAGE} has no recipe '{title}'"
        for block in found:
            if block.path:
                project.write(block.path, block.text)
            else:
                lines = block.text.splitlines()
                self.commands += [shlex.split(c.removeprefix("benchwarden run")) for c in lines]
        if (PROGRAMS / program).is_dir():
            shutil.copytree(PROGRAMS / program, project.root, dirs_exist_ok=True)
        else:
            shutil.copy(PROGRAMS / program, project.root)

    def edit(self, path, old, new):
        file = self.project.root / path
        text = file.read_text()
        assert text.count(old) == 1, f"{path} should hold {old!r} once"
        file.write_text(text.replace(old, new))

    def green(self, test, *arguments, env=None):
        outcome = self._run(test, arguments, env, 0, "passed")
        assert outcome.result["warnings"] == []
        return outcome

    def red(self, test, *arguments, env=None):
        return self._run(test, arguments, env, 1, "failed")

    def _run(self, test, arguments, env, exit_code, state):
        ran = self.project.run(*(arguments or [test]), env=env)
        assert ran.returncode == exit_code, ran.stdout
        outcome = Outcome(self.project, test)
        assert outcome.result["state"] == state
        return outcome


class Outcome:
    """What a run left in a test's result folder."""

    def __init__(self, project, test):
        self.result = project.result(test)
        self.page = (project.out / test / "index.html").read_text(encoding="utf-8")
        self._rows = read_csv(project.out / test / "samples.csv")

    def metric(self, name, target="default", variant="default"):
        [found] = (
            each
            for each in self.result["metrics"]
            if (each["metric"], each["target"], each["variant"]) == (name, target, variant)
        )
        return found

    def value(self, *key):
        return self.metric(*key)["value"]

    def missed(self):
        return {(m["metric"], m["target"]) for m in self.result["metrics"] if m["passed"] is False}

    def rows(self, draw="1", **wanted):
        wanted["draw"] = draw
        return [row for row in self._rows if wanted.items() <= row.items()]

    def numbers(self, column, **wanted):
        return [float(row[column]) for row in self.rows(**wanted)]

    def seeds(self, **wanted):
        return list(dict.fromkeys(int(row["seed"]) for row in self.rows(**wanted)))


def read_csv(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def entries_recipe(project, count):
    """The list of entries at any length, with every entry that crashes listed as known."""
    recipe = Recipe(project, "Does every entry load", "load.sh")
    names = [f"entry{number}" for number in range(1, count + 1)]
    known = names[6::100]
    project.write("scientific/loads/entries.txt", "\n".join(names))
    project.write("scientific/loads/known-failures.txt", "\n".join(known))
    return recipe


def rows_recipe(project, count):
    """The single call, with any number of rows."""
    recipe = Recipe(project, "Many rows from one call", "screen.py")
    for file in ("test.yml", "cutoffs"):
        recipe.edit(f"scientific/screen/{file}", "800000", str(count))
    return recipe
