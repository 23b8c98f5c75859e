"""The project behind all stored files. Each value follows from a seed, on any machine."""

import subprocess
from statistics import fmean

from tests.stored.archives import HISTORY
from tests.support.project import Project

GOOD, CULPRIT, BAD = "main~2", "main~1", "main"
OFFSETS, HARM = {"fine": 0, "coarse": 30}, 20
SAMPLES = 12
"""The samples of each of two targets and two variants."""

# It notes its calls, and from the one that the file `hang` counts up to, it never ends.
_SEARCH = """\
echo "$1" >> "$TMPDIR/calls"
if [[ -e $TMPDIR/hang ]] && (( $(wc -l < "$TMPDIR/calls") >= $(< "$TMPDIR/hang") )); then
  sleep 600
fi
echo error
echo $(( $1 % 10 + $2 + HARM ))
"""
_TEST = f"""\
targets: [easy, hard]
variants: {{fine: {{offset: {OFFSETS["fine"]}}}, coarse: {{offset: {OFFSETS["coarse"]}}}}}
samples: {SAMPLES}
command: bash {{source}}/search.sh {{seed}} {{offset}}
metrics:
  error: {{measure: mean, column: error, better: lower}}
"""
_SCRIPT = """\
echo script >> "$TMPDIR/calls"
printf 'record\\tdefault\\tanswer\\t42\\n' >> "$BENCHWARDEN_REQUESTS"
"""
COMMITS = {
    "Begin": {
        "benchwarden.yml": "labels: {scientific tests: [search]}\n"
        "branches: {main: {rolling: [search]}}\n",
        "search.sh": _SEARCH.replace("HARM", "0"),
        "scientific/search/test.yml": _TEST,
        "scientific/search/cutoffs": "target variant error\n* fine 15\n* coarse 45\n",
        "scientific/search/observers": "owner@example.org\n",
        "scientific/counted/2.analyze.sh": _SCRIPT,
        "scientific/counted/cutoffs": "target min_answer\n* 40\n",
    },
    "Tidy": {"notes.txt": "Tidy.\n"},
    "Hurry": {"search.sh": _SEARCH.replace("HARM", str(HARM))},
    "Rest": {"notes.txt": "At rest.\n"},
}


def error_of(seeds, variant, harm=0):
    return fmean(seed % 10 + OFFSETS[variant] + harm for seed in seeds)


class StoredProject(Project):
    def __init__(self, folder):
        super().__init__(folder)
        self.scratch = folder / "scratch"
        self.scratch.mkdir()
        # The variables of compilers and libraries are part of what a stored base is known by.
        usual = {name: self.env[name] for name in ("PATH", "BENCHWARDEN_STATE")}
        self.env = usual | {"TMPDIR": str(self.scratch)}

    def history(self):
        return self.git("fast-export", "main") + "\n"

    def restore(self, unpacked):
        stream = (unpacked / HISTORY).read_bytes()
        subprocess.run(["git", "fast-import", "--quiet"], cwd=self.root, input=stream, check=True)
        self.git("reset", "--quiet", "--hard")
        return self

    def sha(self, revision):
        return self.git("rev-parse", revision)

    def take_calls(self):
        """The seed of each sample that has run since this was last asked, and `script`s."""
        file = self.scratch / "calls"
        calls = file.read_text().split() if file.exists() else []
        file.unlink(missing_ok=True)
        return calls
