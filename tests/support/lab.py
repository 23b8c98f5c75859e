"""A stand-in for the runner on a watched branch: a test's verdict follows from a commit's files.

`code/TEST` holds the value of its one metric, or 'broken', and its `cutoffs` the least value that
passes. A loss of more than 0.1 against the base is a regression.
"""

from benchwarden.result.comparison import Change, Comparison
from benchwarden.result.model import (
    BisectedCommit,
    Bisection,
    DefinitionInfo,
    MetricInfo,
    MetricValue,
)
from benchwarden.result.next_steps import with_findings
from benchwarden.result.state import Outcome
from benchwarden_app.mail import MailSender
from benchwarden_app.store.watches import Breakage, Watch
from tests.support.github import runners
from tests.support.github.results import result

HEALTHY, CUTOFF, NOTICED = 0.9, 0.5, 0.1
CELL = {"variant": "default", "target": "LJ13", "metric": "hit_rate"}


def value_at(repo, test, commit):
    """The test's metric at the commit, or None if it does not build."""
    text = repo.trees[commit].get(f"code/{test}", HEALTHY)
    return None if text == "broken" else float(text)


def outcome(repo, job, test, noise=0.0):
    """What the runner would report for one test of the App's job."""
    if job["operation"] == "bisect":
        return _bisected(repo, test, job["base"], job["head"])
    if (value := value_at(repo, test, job["head"])) is None:
        return result(test, "build failed")
    cutoff = float(repo.trees[job["head"]].get(f"scientific/{test}/cutoffs", CUTOFF))
    met = value >= cutoff
    metric = MetricValue(
        **CELL,
        value=value + noise,
        cutoff=cutoff,
        at_least=cutoff,
        outcome="met" if met else "missed",
    )
    state, comparison = "passed" if met else "failed", None
    if job["base"]:
        base = value_at(repo, test, job["base"])
        comparison = _compared(base, value)
        inherited = not met and base is not None and base < cutoff
        metric = metric.model_copy(update={"outcome": Outcome.INHERITED} if inherited else {})
        state = "passed" if met or inherited else "failed"
        state = "failed" if comparison.verdict == "regressed" else state
    info = MetricInfo(name=CELL["metric"], better="higher", tolerance="0.02")
    made = with_findings(result(test, state, metrics=[metric], comparison=comparison))
    return made.model_copy(update={"definition": DefinitionInfo(hash=str(cutoff), metrics=[info])})


def _compared(base, head):
    if base is None:
        return Comparison(verdict="inconclusive", reason="", false_alarm=0.01, base_problem="Old.")
    verdict = "regressed" if base - head > NOTICED else "unchanged"
    change = Change(**CELL, better="higher", base=base, head=head, verdict=verdict, unnoticed=0.1)
    return Comparison(verdict=verdict, reason=f"It {verdict}.", false_alarm=0.01, changes=[change])


def _bisected(repo, test, good, bad):
    history = list(repo.history(bad))
    values = {each: value_at(repo, test, each) for each in history[history.index(good) :: -1]}
    commits = [BisectedCommit(sha=each, value=value, samples=20) for each, value in values.items()]
    if values[bad] is None:
        about = {"sought": "build failure"}
        culprit = next(each for each, value in values.items() if value is None)
    else:
        ends = _compared(values[good], values[bad]).changes
        about = {"ends": ends, "followed": ends[0]}
        worse = (each for each, value in values.items() if value and values[good] - value > NOTICED)
        culprit = next(worse, None)
    answer = (
        {"answer": "culprit", "probability": 0.997} if culprit else {"answer": "no real change"}
    )
    bisection = Bisection(**answer, **about, culprit=culprit, commits=commits)
    reason = "It is found." if culprit else "That leaves open a loss of up to 0.1."
    return result(test, "measured", reason=reason, bisection=bisection)


class Lab:
    """A story with a mailbox, in which the runners' results come from `outcome`."""

    def __init__(self, story, mailbox):
        self.story, self.mailbox, self.repo = story, mailbox, story.repo
        story.restart(**mailbox.env, BENCHWARDEN_URL="https://tests.example.org")
        self.mail_sender = MailSender(story.app)

    def watch(self, branch="rolling: [lj]", more="", observers="owner@example.org"):
        """Track the default branch with these settings, and run what is due. Returns the head."""
        settings = f"branches: {{main: {{{branch}}}}}\n{more}"
        return self.push({"benchwarden.yml": settings, "scientific/lj/observers": observers})

    def push(self, changes=None):
        commit = self.story.push(changes)
        self.run_all()
        return commit

    def finish(self, run, made=None, **fields):
        """End a workflow run, with a result or a state for each test, or else with its outcome."""
        job = run.job
        results = {test: made or outcome(self.repo, job, test) for test in job["tests"]}
        if fields:
            results = {test: each.model_copy(update=fields) for test, each in results.items()}
        runners.finish(run, results)
        self.story.settle()

    def run_next(self, made=None, **fields):
        """Finish the oldest waiting workflow run, and return its job."""
        self.story.settle()
        self.finish(run := self.story.waiting[0], made, **fields)
        return run.job

    def run_all(self):
        self.story.settle()
        for _ in range(50):
            if not self.story.waiting:
                return
            self.run_next()
        raise AssertionError("the runs never end")

    def wait(self, **time):
        self.story.wait(**time)
        self.run_all()

    def mail(self):
        """The mail that has arrived since the last call."""
        self.mail_sender.deliver()
        messages, self.mailbox.messages = self.mailbox.messages, []
        return messages

    def subjects(self):
        return [each["Subject"].removeprefix("[acme/lab] lj on main") for each in self.mail()]

    @property
    def broken(self):
        return [each for each in self.story.rows(Breakage) if not each.ended_at]

    @property
    def watched(self):
        [watch] = self.story.rows(Watch)
        return watch

    @property
    def mentions(self):
        comments = (each for own in self.repo.commit_comments.values() for each in own)
        return [each["body"] for each in sorted(comments, key=lambda each: each["id"])]
