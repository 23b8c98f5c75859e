"""What people do on GitHub. Each action takes a moment and sends its webhooks."""

from tests.support.github.state import Pull
from tests.support.github.workflow import LABEL

MAINTAINER = "grace"


class People:
    def __init__(self, github, repo, take_a_moment=lambda: None):
        self.github, self.repo, self._take_a_moment = github, repo, take_a_moment
        repo.permissions |= {MAINTAINER: "maintain", "ada": "write", "tom": "triage"}

    def push(self, changes=None, branch="main", sha=None):
        repo = self.repo
        parent = repo.branches.get(branch) or repo.branches.get(repo.default_branch)
        commit = repo.branches[branch] = repo.commit(parent, changes, sha)
        if branch == repo.default_branch:
            repo.files = dict(repo.trees[commit])
        repo.tell("push", ref=f"refs/heads/{branch}", after=commit, deleted=False)
        return commit

    def delete_branch(self, branch):
        del self.repo.branches[branch]
        self.repo.tell("push", ref=f"refs/heads/{branch}", after="0" * 40, deleted=True)

    def open_pull(self, changes=None, fork=False, labels=(), sha=None):
        repo, author = self.repo, "eve" if fork else "ada"
        head = repo.commit(repo.branches[repo.default_branch], changes, sha)
        pull = repo.pulls[len(repo.pulls) + 1] = Pull(head, len(repo.pulls) + 1, author, fork)
        repo.change_pull(pull, "opened", author)
        for name in labels:
            self.label(pull, name)
        return pull

    def push_to(self, pull, changes=None, back_to=None):
        """With `back_to`, it is a force push."""
        self._take_a_moment()
        pull.head = back_to or self.repo.commit(pull.head, changes)
        if back_to:
            self.repo.add_event(pull, "head_ref_force_pushed", pull.author)
        self.repo.change_pull(pull, "synchronize", pull.author)
        return pull.head

    def label(self, pull, name=LABEL, by=MAINTAINER):
        self._take_a_moment()
        self.repo.set_label(pull, name, by, present=True)

    def unlabel(self, pull, name=LABEL, by=MAINTAINER):
        self._take_a_moment()
        self.repo.set_label(pull, name, by, present=False)

    def set_state(self, pull, state):
        pull.state = state
        self.repo.change_pull(pull, "closed" if state == "closed" else "reopened", MAINTAINER)

    def merge(self, pull):
        """Squash and merge the pull request. Return the new commit."""
        repo = self.repo
        on_base = set(repo.history(repo.branches[pull.base]))
        old = repo.trees[next(commit for commit in repo.history(pull.head) if commit in on_base)]
        new = repo.trees[pull.head]
        changes = {path: new.get(path) for path in old | new if old.get(path) != new.get(path)}
        pull.merged_as = self.push(changes, pull.base)
        self.set_state(pull, "closed")
        return pull.merged_as

    def force_push(self, onto, changes=None, branch="main"):
        self.repo.branches[branch] = onto
        return self.push(changes, branch)

    def comment(self, pull, body, by=MAINTAINER):
        self._take_a_moment()
        self.repo.add_comment(pull.number, {"login": by, "type": "User"}, body)

    def add_to_merge_queue(self, pull):
        """Returns the branch that the queue makes."""
        target = self.repo.branches[pull.base]
        branch = f"gh-readonly-queue/{pull.base}/pr-{pull.number}-{target}"
        self.repo.branches[branch] = head = self.repo.commit(target, self.repo.trees[pull.head])
        group = {"head_ref": f"refs/heads/{branch}", "head_sha": head}
        self.repo.tell("merge_group", action="checks_requested", merge_group=group)
        return branch

    def re_run(self, commit, check=None, by=MAINTAINER):
        """Ask for one check to run again, or for all."""
        if check:
            self._click(commit, check, by, action="rerequested")
        else:
            suite = {"head_sha": commit, "app": {"id": self.github.app.id}}
            self.repo.tell("check_suite", by, action="rerequested", check_suite=suite)

    def press(self, commit, check, label, by=MAINTAINER):
        buttons = self.repo.checks(commit)[check].get("actions", [])
        [button] = [each for each in buttons if each["label"] == label]
        self._click(commit, check, by, action="requested_action", requested_action=button)

    def _click(self, commit, check, by, **payload):
        self._take_a_moment()
        run = self.repo.checks(commit)[check]
        assert run["status"] == "completed", "GitHub shows buttons only on a completed check"
        shown = {key: run[key] for key in ("name", "head_sha", "app")}
        self.repo.tell("check_run", by, check_run=shown, **payload)
