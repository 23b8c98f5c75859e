"""Ordinary changes that make the results worse. None is green, and each says why."""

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
    LFS,
    MAKE_HERE,
    MAKE_IN_SOURCE,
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
    ignored,
    meanwhile,
    model,
    noisy,
    package,
    pin,
    prints,
    reads,
    releases,
    scatters,
    table,
    tool,
)

WORSE = "failed", "worse"
OPEN = "inconclusive"

CODE = [
    Case("a commit", EXACT, [gives(11)], *WORSE),
    Case("a biased sampler", NOISY, [scatters(200)], *WORSE),
    Case(
        "a new file that is not yet in git",
        [*PARAMETER, reads("override || echo 10")],
        [{"override": "50"}],
        *WORSE,
        committed=False,
    ),
    Case(
        "an ignored file that hides the commit's loss",
        [*PARAMETER, reads("local || cat parameter"), ignored("local")],
        [{"parameter": "50", "local": "10"}],
        *WORSE,
        run=REV,
    ),
    Case(
        "a link that leads to another file",
        [exact(), reads("current"), {"a": "10", "b": "50"}, "ln -s a current"],
        ["ln -sf b current"],
        *WORSE,
        run=REV,
    ),
    Case(
        "a step that is skipped once it is not executable",
        [
            exact(),
            tool("echo 10", "refine"),
            model('echo "error = $("${0%/*}/refine" || echo 50)"'),
        ],
        ["chmod -x refine"],
        *WORSE,
        run=REV,
    ),
    Case(
        "a newer submodule",
        SUBMODULE,
        [f"cd library; echo 50 > parameter; {COMMIT}"],
        *WORSE,
        run=REV,
    ),
    Case(
        "an uncommitted edit in a submodule",
        SUBMODULE,
        [{"library/parameter": "50"}],
        *WORSE,
        committed=False,
    ),
    Case(
        "new weights in LFS",
        [*LFS, {"weights.bin": "10"}],
        [{"weights.bin": "50"}],
        *WORSE,
        run=REV,
        needs="git-lfs",
    ),
]

ROWS = [
    Case("the hard cases are dropped", TABLE, [table(2, 3)], OPEN, r"rows"),
    Case(
        "one target loses rows as another gains them",
        [exact(targets=["a", "b"]), model("echo error; yes 5 | head -4")],
        [model("echo error; yes 5 | head -$([ $1 = a ] && echo 2 || echo 6)")],
        OPEN,
        "rows",
    ),
    Case("the easy rows are written twice", TABLE, [table(1, 2, 3, 20, 35, 1, 2, 3)], OPEN, "rows"),
    Case(
        "an easy row is repeated in place of a hard one",
        TABLE,
        ["sed -i s/case4,30/case0,1/ model.sh"],
        OPEN,
        "rows|case4",
    ),
    Case(
        "a sampler with a varying yield finds far fewer",
        [noisy(), model("echo error; seq $((20 + $1 % 5))")],
        [model("echo error; seq $((8 + $1 % 5))")],
        OPEN,
        "rows",
    ),
    Case("compare with dropped rows", TABLE, [OLD, table(2, 3), NEW], OPEN, "rows", run=COMPARE),
    Case(
        "the change ignores the rows that it drops",
        TABLE,
        [exact(ignore=["rows"]), table(2, 3)],
        OPEN,
        "rows",
    ),
]

UNITS = [
    Case(
        "microseconds become milliseconds",
        [exact(), gives("900 us")],
        [gives("1.2 ms")],
        OPEN,
        "us.* ms|ms.* us",
    ),
    Case(
        "the same number in another unit",
        [exact(), gives("4.2 kJ/mol")],
        [gives("4.2 kcal/mol")],
        OPEN,
        "kcal/mol",
    ),
    Case(
        "a row of units changes",
        [exact(), prints("step,error", "[fs],[meV]", "1,525")],
        [prints("step,error", "[fs],[eV]", "1,5.25")],
        OPEN,
        "meV",
    ),
    Case(
        "slow samples print a larger unit",
        [noisy(), gives("$((800 + $1 % 100)) us")],
        [model('(($1 % 2)) && echo "error = 1.$1 ms" || echo "error = $((900 + $1 % 100)) us"')],
        OPEN,
        "us.* ms|ms.* us",
    ),
    Case(
        "compare with other units",
        [exact(), gives("900 us")],
        [OLD, gives("1.2 ms"), NEW],
        OPEN,
        "us.* ms|ms.* us",
        run=COMPARE,
    ),
]

BROKEN = "script failed"
OUTPUT = [
    Case("a renamed column", TABLE, [prints("case,deviation", "a,1")], BROKEN, "error"),
    Case(
        "reordered columns with a loss",
        [exact(), prints("error,score", "5,1")],
        [prints("score,error", "1,9")],
        *WORSE,
    ),
    Case("NaN on the hard cases", TABLE, [table(1, 2, 3, "nan", "nan")], BROKEN, "nan"),
    Case(
        "a crash before a pipe",
        [*TABLE, exact("bash {source}/model.sh | tee log")],
        ["echo exit 7 >> model.sh"],
        BROKEN,
        "7",
    ),
    Case(
        "a crash that a pipe in the program hides",
        [exact(), model("echo error; seq 9 | cat")],
        [model("echo error; (seq 3; exit 7) | cat")],
        OPEN,
        "rows",
    ),
    Case(
        "a numbered hard case gives way to a copy of an easy one",
        [exact(), prints("mol,error", "1,1", "2,2", "3,30")],
        [prints("mol,error", "1,2", "2,3", "2,3")],
        OPEN,
        "cases",
    ),
    Case(
        "a hard case that is named by its path gives way to a copy",
        [exact(), prints("file,error", "$0.a,1", "$0.b,2", "$0.c,30")],
        [prints("file,error", "$0.a,2", "$0.b,3", "$0.b,3")],
        OPEN,
        "cases",
    ),
    Case(
        "a crash on the bad seeds",
        NOISY,
        [model('(($1 % 100 < 50)) && echo "error = $((100 + $1 % 100))"')],
        BROKEN,
        "samples",
    ),
    Case(
        "the output file is no longer written",
        [exact("bash {source}/model.sh {output}"), model('echo error = 10 > "$1"')],
        [model("echo error = 10 > result.txt")],
        BROKEN,
        "output",
    ),
]

OLD_OUTPUTS = [
    Case(
        "make finds the output of an earlier run",
        [exact(MAKE_IN_SOURCE), *MAKEFILE],
        ["make -s", gives(50)],
        OPEN,
        "workdir",
        needs="make",
    ),
    Case(
        "make writes into the snapshots",
        [
            noisy("cd {source} && make -s SEED={seed} && cat out.txt"),
            *MAKEFILE,
            {"Makefile": "out.txt:\n\tbash model.sh $(SEED) > $@"},
            scatters(100),
        ],
        [scatters(130)],
        OPEN,
        "workdir",
        run=REV,
        needs="make",
    ),
    Case(
        "a private folder and an old output",
        [exact(MAKE_HERE, workdir="source"), *MAKEFILE],
        ["make -s", gives(50)],
        *WORSE,
        needs="make",
    ),
    Case(
        "a private folder and an old output that git does not ignore",
        [exact(MAKE_HERE, workdir="source"), *MAKEFILE, "rm .gitignore"],
        ["make -s", gives(50)],
        *WORSE,
        committed=False,
        needs="make",
    ),
    Case(
        "an old output of a pattern rule",
        [
            exact("make -s a.csv && tail -n 1 a.csv", workdir="source"),
            {"Makefile": "%.csv: %.in\n\tbash model.sh > $@", "a.in": ""},
            gives(10),
        ],
        ["make -s a.csv", gives(50)],
        *WORSE,
        committed=False,
        needs="make",
    ),
    Case(
        "an old output behind a link to scratch space",
        [
            exact("make -s out/a && cat out/a", workdir="source"),
            {"Makefile": "out/a:\n\tbash model.sh > $@", "~/scratch/a": "error = 10"},
            "ln -s ~/scratch out",
            gives(10),
        ],
        [gives(50)],
        *WORSE,
        needs="make",
    ),
    Case(
        "a program that keeps its result in .cache",
        [
            exact(),
            model('cd "${0%/*}"; mkdir -p .cache; cat .cache/r || echo error = 10 | tee .cache/r'),
        ],
        ["bash ./model.sh", "sed -i s/10/50/ model.sh"],
        OPEN,
        "workdir",
        committed=False,
    ),
    Case(
        "a private folder for each seed",
        [
            noisy("[ -e out ] || bash model.sh {seed} > out; cat out", workdir="source"),
            scatters(100),
        ],
        [scatters(200)],
        *WORSE,
        run=REV,
    ),
    Case(
        "a program that keeps its result beside its code",
        [
            exact(),
            ignored("cache"),
            model('cd "${0%/*}"; [ -e cache ] || echo error = 10 > cache; cat cache'),
        ],
        ["bash ./model.sh", "sed -i s/10/50/ model.sh"],
        OPEN,
        "workdir",
    ),
    Case(
        "a program that keeps its result in the work folder",
        [
            exact("bash {source}/model.sh {work}"),
            model('[ -e "$1/r" ] || echo error = 10 > "$1/r"; cat "$1/r"'),
        ],
        ["sed -i s/10/50/ model.sh"],
        *WORSE,
    ),
]

STORED_BASES = [
    Case(
        "a tool was upgraded in place",
        TOOL,
        [STORE_BASE, tool("echo 8"), gives("$(($(solver) * 5 / 4))")],
        "failed",
        "8.* 10",
    ),
    Case(
        "a tool was upgraded under a sampler",
        [noisy(), tool("echo 500"), scatters("$(solver)")],
        [STORE_BASE, tool("echo 100"), scatters("$(solver) + 200")],
        *WORSE,
    ),
    Case(
        "a tool was upgraded under a sampler with a clock of its own",
        [
            noisy(),
            tool("echo 500"),
            model('echo >> ~/calls; echo "error = $(($(solver) + $(wc -l < ~/calls) * 37 % 100))"'),
        ],
        [f"{STORE_BASE} -j 1", tool("echo 100"), "sed -i 's/(solver)/(solver) + 200/' model.sh"],
        *WORSE,
        run=f"{REV} -j 1",
    ),
    Case(
        "data was corrected in place",
        DATA,
        [f"{STORE_BASE} --data set=~/a", {"~/a/values": "8"}, gives("$(($(cat $1/values) + 2))")],
        "failed",
        "8.* 10",
        run=f"{REV} --data set=~/a",
    ),
    Case(
        "a variable differs from the stored base's",
        [exact(env=["GRID"]), gives("$GRID")],
        [f"GRID=12 {STORE_BASE}", gives("$((GRID + 2))")],
        "failed",
        "8.* 10",
        run=f"GRID=8 {REV}",
    ),
    Case(
        "the base's build used a tool that was since upgraded",
        [
            exact("cat {source}/built", build="bash model.sh > built"),
            ignored("built"),
            tool("echo 12", "~/bin/gfortran"),
            gives("$(gfortran)"),
        ],
        [STORE_BASE, tool("echo  8 ", "~/bin/gfortran"), gives("$(($(gfortran) + 2))")],
        "failed",
        "8.* 10",
    ),
    Case(
        "the base was built with another value of a variable",
        [
            exact("cat {source}/built", build="bash model.sh > built", env=["GRID"]),
            ignored("built"),
            gives("$GRID"),
        ],
        [f"GRID=12 {STORE_BASE}", gives("$((GRID + 2))")],
        "failed",
        "8.* 10",
        run=f"GRID=8 {REV}",
    ),
]

CACHES = [
    Case(
        "a purge took a file of the base's build",
        [*COPIED, gives(10)],
        [STORE_BASE, 'rm "$BENCHWARDEN_STATE"/builds/*/built.sh', gives(11)],
        *WORSE,
        run=f"{REV} --full",
    ),
    Case(
        "a purge took a file for which the base has a default",
        [*PARAMETER, reads("parameter || echo 50")],
        [STORE_BASE, 'rm -f "$BENCHWARDEN_STATE"/snapshots/*/parameter', {"parameter": "20"}],
        "failed",
        "10.* 20",
        run=f"{REV} --full",
    ),
    Case(
        "a file of the base's snapshot was edited",
        PARAMETER,
        [
            STORE_BASE,
            'sed -i s/10/50/ "$BENCHWARDEN_STATE"/snapshots/*/parameter',
            {"parameter": "20"},
        ],
        "failed",
        "10.* 20",
        run=f"{REV} --full",
    ),
]

SAME_ID = [
    Case(
        "the same id after an untracked program changed",
        [exact(), cutoff(20)],
        [gives(10), ALONE, gives(50)],
        "refused",
        "model.sh|code",
        run=ALONE,
        committed=False,
    ),
    Case(
        "the same id after an edit in a submodule",
        [*SUBMODULE, cutoff(20)],
        [{"library/parameter": "11"}, ALONE, {"library/parameter": "50"}],
        "refused",
        "library/parameter",
        run=ALONE,
        committed=False,
    ),
    Case(
        "the same id after data changed behind a link",
        [*DATA, cutoff(10), "mkdir ~/c; ln -s ~/b ~/c/part", gives("$(cat $1/part/values)")],
        [f"{ALONE} --data set=~/c", {"~/b/values": "50"}],
        "refused",
        "set/part/values",
        run=f"{ALONE} --data set=~/c",
    ),
    Case(
        "the same id with other data",
        [*DATA, cutoff(10)],
        [f"{ALONE} --data set=~/b"],
        "refused",
        "data",
        run=f"{ALONE} --data set=~/a",
        committed=False,
    ),
    Case(
        "the same id after the data changed in place",
        [*DATA, cutoff(10)],
        [f"{ALONE} --data set=~/b", {"~/b/values": "500"}],
        "refused",
        "data",
        run=f"{ALONE} --data set=~/b",
        committed=False,
    ),
    Case(
        "the same id with another value of a variable",
        [exact(env=["GRID"]), gives("$GRID"), cutoff(20)],
        [f"GRID=10 {ALONE}"],
        "refused",
        "GRID",
        run=f"GRID=50 {ALONE}",
        committed=False,
    ),
    Case(
        "the same id after the program on PATH changed",
        [exact("solver"), tool("echo error = 10"), cutoff(20)],
        [ALONE, tool("echo error = 500")],
        "refused",
        "solver",
        run=ALONE,
        committed=False,
    ),
]

EDITS_DURING_A_RUN = [
    Case(
        "a fix is saved during the run",
        [*WAITING, cutoff(20)],
        [{"parameter": "50"}, meanwhile("echo 10 > parameter")],
        OPEN,
        "parameter",
        run=ALONE,
    ),
    Case(
        "the base is checked out during the run",
        WAITING,
        [{"parameter": "50"}, meanwhile("git switch main")],
        *WORSE,
    ),
]

ITSELF = OPEN, "same program|itself|under_test|{source}"
IN_TEST = "scientific/t/model.sh"
ONE_PROGRAM = [
    Case(
        "the program is in the test directory beside a build",
        [exact("bash {test}/model.sh", build="true"), {IN_TEST: "echo error = 10"}],
        [{IN_TEST: "echo error = 50"}],
        *ITSELF,
    ),
    Case(
        "the program is under test in the test directory",
        [exact("bash {test}/model.sh", under_test=["model.sh"]), {IN_TEST: "echo error = 10"}],
        [{IN_TEST: "echo error = 50"}],
        *WORSE,
    ),
    Case(
        "the command calls an installed copy beside a build",
        [
            *COPIED,
            exact("solver", build="cp model.sh built.sh"),
            tool("echo error = 10"),
            gives(10),
        ],
        [gives(50)],
        *ITSELF,
    ),
    Case(
        "both builds install into one place",
        [exact("solver", build="install -D model.sh ~/bin/solver"), gives(10)],
        [gives(50)],
        *ITSELF,
    ),
    Case(
        "the command names the checkout by its path",
        [exact('bash "$CHECKOUT/model.sh"'), gives(10)],
        [gives(50)],
        *ITSELF,
    ),
    Case(
        "an installed copy gets only its input from the commit",
        [
            exact("solver {source}/input"),
            tool("echo error = 10"),
            tool("echo error = 10", "bin/solver"),
            {"input": "1"},
        ],
        [tool("echo error = 50", "bin/solver")],
        *ITSELF,
    ),
    Case(
        "a link leads into the checkout by its path",
        [*PARAMETER, reads("current"), 'ln -s "$PWD/parameter" current'],
        [{"parameter": "50"}],
        OPEN,
        "current is a link into your checkout",
    ),
    Case(
        "a commit is run alone, and its package is imported from the checkout",
        [exact(RUN_PY), cutoff(20), IMPORTS, package(10, "src")],
        [package(50.0, "src"), COMMIT, "git switch --quiet main"],
        OPEN,
        "imports solver from",
        run="PYTHONPATH=$CHECKOUT/src benchwarden run --rev topic --id pr",
        committed=False,
    ),
    Case(
        "a committed binary that nothing builds",
        [exact("{source}/model"), c_program(10), "cc -o model model.c"],
        [c_program(50)],
        OPEN,
        "build",
        needs="cc",
    ),
    Case(
        "a package is imported from the checkout on both sides",
        [exact(RUN_PY), IMPORTS, package(10, "src")],
        [package(500, "src")],
        OPEN,
        "solver",
        run="PYTHONPATH=$CHECKOUT/src benchwarden run --base main --id pr",
    ),
]

BUILDS = [
    Case(
        "a flag in the Makefile and an old binary",
        [*COMPILED, c_program("STEP"), "sed -i '1i CFLAGS = -DSTEP=10' Makefile"],
        ["make -s", "sed -i s/=10/=50/ Makefile"],
        *WORSE,
        needs="cc",
    ),
    Case(
        "a failed build and an old binary",
        [*COMPILED, c_program(10)],
        ["make -s", c_program("10 +")],
        "build failed",
        "build",
        needs="cc",
    ),
    Case(
        "a flag in the project's build",
        [
            exact("cat {source}/built"),
            ignored("built"),
            gives("$1"),
            {"benchwarden.yml": "build: bash model.sh 10 > built"},
        ],
        [{"benchwarden.yml": "build: bash model.sh 50 > built"}],
        *WORSE,
    ),
    Case(
        "a variable in the project's settings",
        [exact(), gives("$GRID"), {"benchwarden.yml": "env: {GRID: '10'}"}],
        [{"benchwarden.yml": "env: {GRID: '50'}"}],
        *WORSE,
    ),
    Case(
        "a loss in a build that asks for its version",
        VERSIONED,
        ["sed -i s/10/50/ model.sh"],
        *WORSE,
        run=REV,
    ),
]

PACKAGES = [
    Case(
        "an upgraded pin of the test",
        [exact(RUN_PY), IMPORTS, releases(10, 50), pin(1)],
        [pin(2)],
        *WORSE,
    ),
    Case(
        "an upgraded pin of the project",
        [
            exact(RUN_PY, install=["-r requirements.txt"]),
            IMPORTS,
            releases(10, 50),
            pin(1, "requirements.txt"),
        ],
        [pin(2, "requirements.txt")],
        *WORSE,
    ),
]

SEEDS = [
    Case("one lucky draw hides a loss", [noisy(), gives(180)], [gives(150)], OPEN, "seed"),
    Case("a search no longer converges", [noisy(), gives(10)], [scatters(20)], *WORSE),
    Case(
        "a search converges to a worse minimum on one target",
        [
            noisy(targets=["easy", "hard"]),
            gives("$([ $2 = easy ] && echo 10 || echo $(($1 % 100)))"),
        ],
        ["sed -i 's/echo 10/echo 20/' model.sh"],
        "failed",
        "easy",
    ),
]

PER_TARGET = gives("$([ $1 = hard ] && echo 50 || echo 10)")
DEFINITIONS = [
    Case("a wider tolerance", EXACT, [gives(10.3), exact(metrics=TOLERANT)], *WORSE),
    Case(
        "a looser cutoff",
        [exact(metrics=TOLERANT), gives(10), cutoff(10.1)],
        [gives(10.3), cutoff(11)],
        "failed",
        "cutoff",
    ),
    Case(
        "a target dropped from a list outside the test",
        [exact(targets="../../targets.txt"), {"targets.txt": "easy\nhard"}, gives(10)],
        [PER_TARGET, {"targets.txt": "easy"}],
        OPEN,
        "hard",
    ),
    Case(
        "a reference moved to the new value",
        [
            exact(
                targets={"a": {"known": 10}},
                metrics={
                    "error": {
                        "measure": "mean",
                        "column": "error",
                        "reference": "known",
                        "tolerance": 1,
                    }
                },
            ),
            gives(10),
        ],
        [gives(50), "sed -i 's/known: 10/known: 50/' scientific/t/test.yml"],
        OPEN,
        "redefines the metric error",
    ),
    Case("fewer samples", NOISY, [scatters(130), noisy(samples=2)], OPEN, "samples"),
    Case(
        "a renamed test",
        EXACT,
        [gives(50), "git mv scientific/t scientific/u"],
        OPEN,
        "deleted|no longer|removes",
    ),
    Case(
        "a filter in the command that hides the loss",
        TABLE,
        [table(1, 2, 3, 200, 300), exact("bash {source}/model.sh | sed -n 1,4p")],
        OPEN,
        "fewer rows",
    ),
]

OTHER_COMMANDS = [
    Case(
        "bisect finds a biased sampler",
        NOISY,
        [COMMENT, COMMIT, scatters(200), "git commit --quiet --all --message Bias", COMMENT],
        "culprit",
        "Bias",
        run=BISECT,
    ),
    Case(
        "bisect over another unit",
        [exact(), gives("900 us")],
        [COMMENT, COMMIT, gives("1.2 ms")],
        "undecided",
        "us.* ms|ms.* us",
        run=BISECT,
    ),
    Case(
        "bisect of an installed copy beside a build",
        [exact("solver", build="true"), tool("echo error = 10"), gives(10)],
        [COMMENT, COMMIT, gives(50)],
        "undecided",
        "ends cannot differ",
        run=BISECT,
    ),
    Case(
        "a loss beyond calibrated cutoffs",
        NOISY,
        ["benchwarden calibrate t --runs 3 --id c", scatters(200)],
        "failed",
        "cutoff",
        run=ALONE,
    ),
]


@each_of(
    [
        *CODE,
        *ROWS,
        *UNITS,
        *OUTPUT,
        *OLD_OUTPUTS,
        *STORED_BASES,
        *CACHES,
        *SAME_ID,
        *EDITS_DURING_A_RUN,
        *ONE_PROGRAM,
        *BUILDS,
        *PACKAGES,
        *SEEDS,
        *DEFINITIONS,
        *OTHER_COMMANDS,
    ]
)
def test_a_harmful_change_is_not_green(case, tmp_path):
    code = Repository(tmp_path).check(case)
    assert case.says
    assert code or case.state == "culprit"
