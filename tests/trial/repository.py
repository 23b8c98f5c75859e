"""A real git repository, whose commits the fake GitHub is told of."""

from tests.support.github.people import People


class Repository:
    def __init__(self, project, github):
        self.project, self._github = project, github
        self._people = People(github, github.repo)

    def push(self, message, changes=None):
        """Commit the working tree with these texts, by path, to main."""
        for path, text in (changes or {}).items():
            self.project.write(path, text)
        return self._push(self.project.commit(message))

    def propose(self, message, edit):
        """Open a pull request with what `edit` does to the working tree, and label it."""
        self.project.git("switch", "--quiet", "--create", f"change-{len(self._github.repo.pulls)}")
        edit()
        head = self.project.commit(message)
        self.project.git("switch", "--quiet", "main")
        with self._github.lock:
            pull = self._people.open_pull(self._files(head), sha=head)
            pull.title = message
            self._people.label(pull)
        return pull

    def merge(self, pull):
        """Merge the pull request with a merge commit, whatever its checks say."""
        message = f"Merge pull request #{pull.number}\n\n{pull.title}"
        self.project.git("merge", "--quiet", "--no-ff", "--message", message, pull.head)
        with self._github.lock:
            pull.merged_as = self._push(self.project.git("rev-parse", "HEAD"))
            self._github.repo.second_parents[pull.merged_as] = pull.head
            self._people.set_state(pull, "closed")
        return pull.merged_as

    def revert(self, merge):
        self.project.git("revert", "--no-edit", "--mainline", "1", merge)
        return self._push(self.project.git("rev-parse", "HEAD"))

    def _push(self, commit):
        with self._github.lock:
            self._github.repo.messages[commit] = self.project.git("log", "-1", "--format=%B")
            return self._people.push(self._files(commit), sha=commit)

    def _files(self, commit):
        paths = self.project.git("ls-tree", "-r", "--name-only", commit).splitlines()
        return {path: self.project.git("show", f"{commit}:{path}") + "\n" for path in paths}
