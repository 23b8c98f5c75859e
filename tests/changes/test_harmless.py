"""Ordinary changes that do the results no harm. No guard raises a false alarm for them."""

from tests.changes.cases import Case, Repository, each_of
from tests.changes.projects import (
    ALONE,
    BISECT,
    COMMENT,
    COMMIT,
    COMPARE,
    COMPILED,
    COPIED,
    DATA,
    EXACT,
    IMPORTS,
    LOWER,
    LOWEST,
    MAKE_HERE,
    MAKEFILE,
    NEW,
    NOISY,
    OLD,
    PARAMETER,
    REV,
    RUN_PY,
    STORE_BASE,
    SUBMODULE,
    TABLE,
    TOLERANT,
    TOOL,
    VERSIONED,
    WAITING,
    c_program,
    cutoff,
    exact,
    gives,
    meanwhile,
    model,
    noisy,
    package,
    pin,
    prints,
    releases,
    scatters,
    table,
    tool,
)

PASSED = "passed"
BETTER = "passed", "better"
DOCS = {"README.md": "A model."}

CODE = [
    Case("a comment", EXACT, [COMMENT], PASSED),
    Case("an uncommitted comment in a sampler", NOISY, [COMMENT], PASSED, committed=False),
    Case("only the docs", EXACT, [DOCS], PASSED),
    Case(
        "a function moved to another file",
        EXACT,
        [
            {"lib/error.sh": "error() { echo 10; }"},
            model('. "${0%/*}/lib/error.sh"; echo "error = $(error)"'),
        ],
        PASSED,
    ),
    Case(
        "a renamed program",
        EXACT,
        ["git mv model.sh solve.sh", exact("bash {source}/solve.sh {target}")],
        PASSED,
    ),
    Case(
        "random numbers drawn in another order", NOISY, [gives("$((100 + $1 / 100 % 100))")], PASSED
    ),
    Case("a real improvement", EXACT, [gives(9)], *BETTER),
    Case(
        "a loss within the tolerance", [exact(metrics=TOLERANT), gives(10)], [gives(10.1)], PASSED
    ),
    Case(
        "a file becomes a link", PARAMETER, ["mv parameter v1; ln -s v1 parameter"], PASSED, run=REV
    ),
    Case("a submodule with new docs", SUBMODULE, [f"cd library; touch README; {COMMIT}"], PASSED),
]

VARYING = model("echo error; for n in $(seq $((10 + $1 % 9))); do echo $(($1 / n % 100)); done")
OUTPUT = [
    Case(
        "reordered rows",
        TABLE,
        [prints("case,error", "case4,30", "case3,20", "case2,3", "case1,2", "case0,1")],
        PASSED,
    ),
    Case(
        "reordered columns",
        [exact(), prints("error,score", "5,1")],
        [prints("score,error", "1,5")],
        PASSED,
    ),
    Case("a timing column", EXACT, [prints("error,seconds", "10,0.$RANDOM")], PASSED),
    Case(
        "a timing in another unit",
        [exact(), prints("error = 10 eV", "time = 900 us")],
        [prints("error = 10 eV", "time = 1.2 ms")],
        PASSED,
    ),
    Case("a unit that stays the same", [exact(), gives("525 meV")], [gives("500 meV")], *BETTER),
    Case(
        "each target has a unit of its own",
        [exact(targets=["eV", "K"]), gives("10 $1")],
        [COMMENT],
        PASSED,
    ),
    Case("a yield that varies by seed", [noisy(), VARYING], [COMMENT], PASSED),
    Case(
        "fewer rows where they are ignored",
        [exact(metrics=LOWEST, ignore=["rows"]), table(9, 5, 3, 1)],
        [table(9, 1)],
        PASSED,
    ),
    Case("compare of equal results", TABLE, [OLD, COMMENT, NEW], "unchanged", run=COMPARE),
]

SEEDS = [
    Case("a search that always converges", [noisy(), gives(10)], [COMMENT], PASSED),
    Case(
        "a search that mostly converges",
        [noisy(), gives("$(($1 % 4 ? 10 : 10 + $1 % 7))")],
        [COMMENT],
        PASSED,
    ),
    Case(
        "a search that now converges on one target",
        [noisy(targets=["easy", "hard"]), scatters(100)],
        [gives("$([ $2 = easy ] && echo 10 || echo $((100 + $1 % 100)))")],
        *BETTER,
    ),
]

FILES = [
    Case(
        "a log is redirected into the repository",
        [*WAITING, cutoff(20)],
        [meanwhile("echo started > run.log")],
        PASSED,
        run=ALONE,
    ),
    Case(
        "the docs are edited during the run",
        [*WAITING, cutoff(20), DOCS],
        [meanwhile("echo More. >> README.md")],
        PASSED,
        run=ALONE,
    ),
    Case(
        "a notebook and a figure are saved during the run",
        [*WAITING, cutoff(20), {"plots.ipynb": "{}"}],
        [meanwhile("echo '{ }' > plots.ipynb; echo > figure.png")],
        PASSED,
        run=ALONE,
    ),
    Case(
        "a commit is run alone, and the same package is installed",
        [exact(RUN_PY), cutoff(20), IMPORTS, package(10, "src"), package(10, "~/site")],
        [{"notes.md": "More."}],
        PASSED,
        run="PYTHONPATH=~/site benchwarden run --rev topic --id pr",
    ),
    Case(
        "rows are named by their paths",
        [exact(), prints("file,error", "$0.a,1", "$0.b,2", "ethanol,1.5")],
        [COMMENT],
        PASSED,
    ),
    Case(
        "Python writes its bytecode",
        [exact(RUN_PY), IMPORTS, package(10)],
        ["echo '# A comment.' >> solver/__init__.py"],
        PASSED,
    ),
    Case(
        "a bad old output and a private folder",
        [exact(MAKE_HERE, workdir="source"), *MAKEFILE],
        [{"out.txt": "error = 50"}, COMMENT],
        PASSED,
        needs="make",
    ),
    Case(
        "the command enters the source and only reads",
        [exact("cd {source} && bash model.sh"), gives(10)],
        [COMMENT],
        PASSED,
    ),
]

STATE = [
    Case("a stored base that still holds", NOISY, [STORE_BASE, COMMENT], PASSED),
    Case("a tool got worse for both sides", TOOL, [STORE_BASE, tool("echo 20"), COMMENT], PASSED),
    Case(
        "a purged build",
        [*COPIED, gives(10)],
        [STORE_BASE, 'rm "$BENCHWARDEN_STATE"/builds/*/built.sh', COMMENT],
        PASSED,
        run=f"{REV} --full",
    ),
    Case(
        "the same id from another terminal",
        [*EXACT, cutoff(20)],
        [f"TMPDIR=/tmp XDG_SESSION_ID=1 {ALONE}"],
        PASSED,
        run=f"TMPDIR=~ XDG_SESSION_ID=2 {ALONE}",
        committed=False,
    ),
    Case(
        "the same id with a log in the repository",
        [*EXACT, cutoff(20)],
        [{"run.log": ""}, ALONE, {"run.log": "t: passed"}],
        PASSED,
        run=ALONE,
        committed=False,
    ),
    Case("data outside git", DATA, [COMMENT], PASSED, run=f"{REV} --data set=~/a"),
]

BUILDS = [
    Case(
        "a comment in compiled code",
        [*COMPILED, c_program(10)],
        ["echo '/* A comment. */' >> model.c"],
        PASSED,
        needs="cc",
    ),
    Case("a build that asks for its version", VERSIONED, [COMMENT], PASSED, run=REV),
    Case(
        "an unchanged pin",
        [exact(RUN_PY), IMPORTS, releases(10, 50), pin(1)],
        ["echo '# A comment.' >> run.py"],
        PASSED,
    ),
    Case(
        "a package that each commit brings",
        [exact(f"PYTHONPATH={{source}}/src {RUN_PY}"), IMPORTS, package(10, "src")],
        [package("5 + 5", "src")],
        PASSED,
    ),
    Case(
        "an outside tool runs the commit's input",
        [exact("solver {source}/input"), tool('echo "error = $(head -1 "$1")"'), {"input": "10"}],
        [{"input": "10\n# A comment."}],
        PASSED,
    ),
]

DRIVER = "scientific/t/driver.sh"
DEFINITIONS = [
    Case("a new target", [exact(targets=["a"]), gives(10)], [exact(targets=["a", "b"])], PASSED),
    Case("a new metric", TABLE, [exact(metrics=LOWER | {"best": LOWEST["error"]})], PASSED),
    Case("a tighter cutoff", [*EXACT, cutoff(20)], [cutoff(11)], PASSED),
    Case(
        "a comment and a readme in the test",
        EXACT,
        ["echo '# A comment.' >> scientific/t/test.yml", {"scientific/t/readme.md": "Why."}],
        PASSED,
    ),
    Case(
        "a comment in the test's driver",
        [exact("bash {test}/driver.sh {source}"), {DRIVER: 'bash "$1/model.sh"'}, gives(10)],
        [f"echo '# A comment.' >> {DRIVER}"],
        PASSED,
    ),
    Case(
        "accepted fewer rows",
        TABLE,
        [
            table(1, 2, 3),
            "benchwarden run --base main --id first  # exits 4",
            "benchwarden accept t --reason Duplicates",
        ],
        "accepted",
        "Duplicates",
    ),
    Case("bisect over comments", NOISY, [COMMENT, COMMIT, COMMENT], "no real change", run=BISECT),
]


@each_of([*CODE, *OUTPUT, *SEEDS, *FILES, *STATE, *BUILDS, *DEFINITIONS])
def test_a_harmless_change_passes(case, tmp_path):
    assert Repository(tmp_path).check(case) == 0
