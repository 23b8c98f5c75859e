"""`bisect` on a git history of 16 commits, by really running the Lennard-Jones example."""

import sys
import tempfile
from pathlib import Path

from tests.support.examples import copy_example, plant_regression
from tests.support.project import Project

COMMITS, CULPRIT, BROKEN = 16, 11, 8


def main():
    with tempfile.TemporaryDirectory() as name:
        project = Project(Path(name))
        search = copy_example("lj", project.root / "scientific" / "lj") / "search.py"
        commits = [project.commit("Search by basin-hopping")]
        for number in range(1, COMMITS + 1):
            if number == CULPRIT:
                plant_regression("lj", search.parent)
            code = f"{search.read_text()}# Note {number}\n"
            search.write_text(f"{code}(" if number == BROKEN else code)
            commits.append(project.commit(f"Change {number}"))
            search.write_text(code)
        ends = ("--good", commits[0], "--bad", commits[-1])
        print(project.benchwarden("bisect", "lj", *ends, "--out", project.out).stdout)
        result = project.result("lj")
    is_right = result["bisection"]["culprit"] == commits[CULPRIT]
    print(f"{'right' if is_right else 'WRONG'}, with {result['samples']['done']} samples")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
