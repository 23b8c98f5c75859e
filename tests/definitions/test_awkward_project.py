"""A project with every awkwardness at once, from its files to its page and back."""

import html
import json

from tests.support.project import Project
from tests.support.saved_files import decomposed

VALUES = {"1e10": "1.10", "0123": "1e3", "no": "0123", "-O2": "no", "café": "12:30"}
TEST = """
targets:
{}
variants: [null, 2026-10-01]
deterministic: true
command: |
  test -f {{source}}/built
  printf 'given;énergie;note\\r\\n<%s>;-1,5;=1+1\\r\\n' {{n}} > {{output}}
metrics:
  énergie: {{measure: mean, column: Énergie, better: lower}}
""".format("\n".join(f"  '{name}': {{n: {value}}}" for name, value in VALUES.items()))


def test_names_values_and_paths_come_through_unchanged(tmp_path):
    (folder := tmp_path / decomposed("Mes expériences (2)")).mkdir()
    project, name = Project(folder), "l'été chaud"
    cutoffs = "Seuils;\n\nTarget;Énergie\n;\n" + "".join(f"{t};-1,25\n" for t in VALUES)
    files = {"Test.yml": TEST, "Cutoffs.csv": decomposed(cutoffs), "4.extra.sh": "true\n"}
    project.add_test(name=name, files=files)
    project.write("benchwarden.yml", "build: touch {source}/built\n")
    for path in (*project.root.rglob("*.yml"), *project.root.rglob("*.csv")):
        path.write_text(path.read_text("utf-8"), encoding="utf-8-sig", newline="\r\n")
    project.commit()

    ran = project.run(decomposed(name), "--rev", "HEAD")

    assert ran.returncode == 0, ran.stdout
    judged = {(m["target"], m["value"], m["cutoff"]) for m in project.result(name)["metrics"]}
    assert judged == {(target, -1.5, -1.25) for target in VALUES}
    rows = project.samples(name)
    assert {row["target"].lstrip("'"): row["given"][1:-1] for row in rows} == VALUES
    assert {(row["variant"], row["énergie"], row["note"]) for row in rows} == {
        (variant, "-1.5", "'=1+1") for variant in ("null", "2026-10-01")
    }
    page = html.unescape((project.out / name / "index.html").read_text("utf-8"))
    assert all(f">{target}<" in page for target in VALUES)
    table = project.out / name / "samples.csv"
    compared = project.benchwarden("compare", name, project.out, table, "--json")
    assert json.loads(compared.stdout)["verdict"] == "unchanged", compared.stdout
