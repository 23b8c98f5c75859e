"""Everything that is known about one commit, from which all posts are made."""

from dataclasses import dataclass

from benchwarden.result.model import Result


@dataclass(frozen=True)
class Report:
    """A result, and the address of the page that shows it."""

    result: Result
    url: str | None = None
    managed: bool = False
    """Whether the App runs it, and so resumes it and handles its check's button."""
    accepted_by: str | None = None
    """Who said that the change behind a scientific failure is intended."""

    @property
    def name(self) -> str:
        return on_platform(self.result.test, self.result.run.platform)


@dataclass(frozen=True)
class CommitOutcome:
    commit: str
    reports: tuple[Report, ...] = ()
    problems: tuple[str, ...] = ()
    """Why tests that were asked for have no result, in plain text."""
    missing: tuple[str, ...] = ()
    """Likewise, for tests that no job of this workflow run has taken up."""
    awaited: tuple[str, ...] = ()
    """The patterns of tests that are about to run."""
    earlier_failures: tuple[str, ...] = ()
    """Checks that another run left red on this commit."""
    run_url: str | None = None
    progress: str | None = None
    """The progress of the App's unfinished tests, in plain text."""
    queued: bool = False
    """None of those tests has started."""
    unapproved: str | None = None
    """How to approve the commit, if it comes from a fork and its tests wait for that."""
    request: str | None = None
    """Equal for the action's runs that ask for the same tests, or None if this run is unique."""

    @property
    def nothing_asked(self) -> bool:
        return not (self.reports or self.all_problems or self.awaited or self.unapproved)

    @property
    def own_reports(self) -> list[Report]:
        """The reports that are about this commit, the worst first."""
        own = (report for report in self.reports if report.result.run.head == self.commit)
        return sorted(own, key=lambda r: (bool(r.accepted_by), r.result.state.rank, r.name))

    @property
    def all_problems(self) -> list[str]:
        foreign = [
            f"The result of {report.name} is for {_commit_name(report.result.run.head)}, "
            f"not for {_commit_name(self.commit)}. Run the test on that commit."
            for report in self.reports
            if report.result.run.head != self.commit
        ]
        return [*self.problems, *self.missing, *foreign]


def on_platform(test: str, platform: str | None) -> str:
    return f"{test} ({platform})" if platform else test


def _commit_name(commit: str | None) -> str:
    return f"commit {commit[:7]}" if commit else "files outside git"
