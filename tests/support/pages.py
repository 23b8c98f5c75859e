"""Results and evidence made by hand, and the pages made from them, read back."""

import base64
import re
from datetime import UTC, datetime
from html.parser import HTMLParser
from typing import get_args
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from benchwarden.report.evidence import Evidence
from benchwarden.report.folder import write_report
from benchwarden.result.comparison import Change, Comparison, DefinitionEdits, Edit, Judgement
from benchwarden.result.failure_causes import failure_causes
from benchwarden.result.model import (
    BisectedCommit,
    Bisection,
    DefinitionInfo,
    FailedSample,
    MetricInfo,
    MetricValue,
    Result,
    RunInfo,
)
from benchwarden.result.next_steps import with_failure_replays, with_findings

RUN = RunInfo(id="run-1", head="c0ffee12" * 5, started=datetime(2026, 1, 2, 3, 4, tzinfo=UTC))
PNEAR = MetricInfo(
    name="pnear",
    measure="pnear",
    options={"score": "energy", "rmsd": "distance", "lambda": 1.5, "kT": 0.62},
    better="higher",
)


def metric(name, measure="mean", over=None, by=None, reference=None, **options):
    return MetricInfo(
        name=name, measure=measure, options=options, over=over, by=by, reference=reference
    )


def value(target, number, metric="pnear", variant="default", **fields):
    low, high = fields.get("at_least"), fields.get("at_most")
    usual = "missing" if number is None else "unjudged"
    if number is not None and (low is not None or high is not None):
        is_met = (low is None or number >= low) and (high is None or number <= high)
        usual = "met" if is_met else "missed"
    fields.setdefault("outcome", usual)
    return MetricValue(variant=variant, target=target, metric=metric, value=number, **fields)


def failed_sample(target, **fields):
    usual = {"variant": "default", "draw": 1, "sample": 7, "seed": 12345}
    words = {"command": f"fold {target} --seed 12345", "reason": "exit code 139", "log": "segfault"}
    return FailedSample(target=target, **usual | words | fields)


def result(values=(), metrics=(), **fields):
    usual = {"test": "folding", "state": "passed", "reason": "All is well.", "run": RUN}
    definition = DefinitionInfo(metrics=list(metrics))
    made = Result(metrics=list(values), **{"definition": definition} | usual | fields)
    causes = made.failure_causes or failure_causes(made.failed_samples, {})
    return with_findings(with_failure_replays(made.model_copy(update={"failure_causes": causes})))


def change(target, base, head, verdict="unchanged", metric="pnear", **fields):
    usual = {"variant": "default", "better": "higher", "samples": 20, "method": "permutation"}
    if None not in (base, head):
        usual |= {
            "interval": (head - base - 0.1, head - base + 0.1),
            "unnoticed": base - head + 0.1,
        }
    fields |= {"target": target, "base": base, "head": head, "verdict": verdict, "metric": metric}
    return Change(**usual | fields)


def comparison(*changes, verdict="unchanged", **fields):
    usual = {"reason": f"The search is {verdict}.", "false_alarm": 0.01}
    stored = (*get_args(Judgement), None)
    return Comparison(
        verdict=verdict,
        changes=sorted(changes, key=lambda each: stored.index(each.verdict)),
        **usual | fields,
    )


def definition_edits(path="scientific/lj/cutoffs", diff="@@ -2 +2 @@\n-a 0.9\n+a 0.1\n", **fields):
    usual = {"overruled": ["the cutoffs"]}
    return DefinitionEdits(edits=[Edit(path=path, kind="cutoffs", diff=diff)], **usual | fields)


def sha(number):
    return f"{number:04d}" * 10


def bisection(length=64, bad=40, **fields):
    """A search that skipped the commit halfway to the culprit."""
    commits = [BisectedCommit(sha=sha(n), subject=f"Change {n}") for n in range(length)]
    for n in (0, bad - 1, bad, length - 1):
        seen = {"samples": 30, "value": 0.8 if n < bad else 0.1, "probability": 0.997 * (n == bad)}
        commits[n] = commits[n].model_copy(update=seen)
    commits[bad // 2] = BisectedCommit(
        sha=sha(bad // 2), subject="Typo", problem="the build failed"
    )
    followed = change("a", 0.8, 0.1, "regressed")
    usual = {"answer": "culprit", "culprit": sha(bad), "candidates": [sha(bad)], "commits": commits}
    usual |= {"probability": 0.997, "followed": followed, "ends": [followed]}
    return Bisection(**usual | fields)


def funnel(rows=50, depth=-100.0):
    random = np.random.default_rng(1)
    distance = random.uniform(0.2, 10, rows)
    return {"distance": distance, "energy": depth + distance + random.exponential(2, rows)}


def picture(path, side=4):
    pixels = np.random.default_rng(1).integers(0, 256, (side, side, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path)
    return path


def evidence(folder, *draws, **fields):
    """Evidence in which every metric, variant and target has these draws."""
    return Evidence(folder, lambda metric, variant, target: draws, **fields)


def report(folder, result, evidence=None):
    write_report(result, evidence, folder / "out")
    return Page((folder / "out" / "index.html").read_text(encoding="utf-8"))


_TICK = re.compile(r"-?[\d.]+(e-?\d+)?")


def _signed(texts):
    return [text.replace("−", "-") for text in texts]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.size = len(html.encode())
        self.elements = []
        self._words = []
        self.feed(html.partition("<body>")[2] or html)
        self.text = " ".join("".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag in ("td", "th", "dt", "dd", "p", "li", "small"):
            self._words.append(" ")

    def handle_data(self, data):
        self._words.append(data)

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    def images(self):
        """The images, without those that repeat another part of the page."""
        return [e for e in self.all("img") if e.get("class") not in ("repeated", "drawing")]

    @property
    def plotted(self):
        """The words in all plots."""
        return " ".join(text for texts in self.plots() for text in texts)

    def ticks(self):
        """The numbers on each plot's axes."""
        return [[*map(float, filter(_TICK.fullmatch, _signed(texts)))] for texts in self.plots()]

    def plots(self):
        """The texts in each SVG image."""
        uris = [image["src"] for image in self.images() if "svg" in image["src"][:20]]
        roots = [ElementTree.fromstring(base64.b64decode(uri.split(",")[1])) for uri in uris]
        return [[each.text or "" for each in root.findall(".//{*}text")] for root in roots]
