"""Compares pairs of files in a separate process, which is in the sandbox if the samples are."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchwarden.differences.compare import Compared
from benchwarden.differences.server import ComparingServer, Request
from benchwarden.errors import PlatformError
from benchwarden.execution.server_process import ProcessEnded, ServerProcess
from benchwarden.execution.worker.variables import Variables, thread_counts
from benchwarden.pipeline.engine.workspace import Workspace
from benchwarden.pipeline.files.references import ReferenceFiles
from benchwarden.words import legible, without_addresses

_LONGEST_TEXT = 240
_LONGEST_VALUE = 100
_MOST_PLOTS = 100


class Comparer:
    """It remembers each answer, since a plan judges its samples several times."""

    def __init__(self, workspace: Workspace, references: ReferenceFiles):
        self._workspace, self._references = workspace, references
        self._known: dict[Request, Compared] = {}
        self._plots = 0

    def __getitem__(self, request: Request) -> Compared:
        self.prepare([request])
        return self._known[request]

    def prepare(self, requests: Iterable[Request]) -> None:
        """Compare many pairs at once, since starting the process takes longer than most."""
        waiting = list(dict.fromkeys(each for each in requests if each not in self._known))
        for file in (file for each in waiting for file in each[:2] if not Path(file).is_file()):
            raise PlatformError(
                f"{file} was removed during the run, so the files cannot be compared. "
                "Start afresh with another --id."
            )
        while waiting:
            self._ask(waiting)
            waiting = [each for each in waiting if each not in self._known]

    def _ask(self, requests: list[Request]) -> None:
        """Get the answers up to the first request that ends the process."""
        workspace = self._workspace
        shown = [workspace.content_store.folder, self._references.top]
        launcher = workspace.run.variables(workspace.test).allowing(shown).launcher
        variables = Variables.allowed(thread_counts(1), None, trusted=False)
        process = ServerProcess(replace(variables, launcher=launcher), ComparingServer, Compared)
        try:
            for request in requests:
                self._note(request, process.ask(request, request.most_seconds))
        except ProcessEnded as ending:
            why = f"its reader did not finish: {str(ending).removesuffix('.')}"
            self._note(request, Compared.because("undecided", why))
        finally:
            process.close(at_once=True)

    def _note(self, request: Request, found: Compared) -> None:
        self._plots += bool(found.plot)
        fields = found.model_dump(exclude={"plot"} if self._plots > _MOST_PLOTS else None)
        if worst := fields["difference"]["worst"]:
            worst["base"], worst["head"] = _where_they_part(
                *(self._workspace.all_secrets.mask(worst[side]) for side in ("base", "head"))
            )
        self._known[request] = Compared.model_validate(self._for_publishing(fields))

    def _for_publishing(self, value: Any) -> Any:
        """A compressed file hides a secret from the worker, so what is quoted is masked again."""
        if isinstance(value, dict):
            return {key: self._for_publishing(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self._for_publishing, value))
        if not isinstance(value, str):
            return value
        masked = self._workspace.all_secrets.mask(value)
        return _cut(legible(without_addresses(masked)), _LONGEST_TEXT)


def _where_they_part(base: str, head: str) -> tuple[str, str]:
    """Long texts, cut to the stretch in which they first differ."""
    if max(len(base), len(head)) <= _LONGEST_VALUE:
        return base, head
    base, head = without_addresses(base), without_addresses(head)
    start = max(0, len(os.path.commonprefix([base, head])) - _LONGEST_VALUE // 3)  # noqa: RUF071
    lead = "…" if start else ""
    return lead + _cut(base[start:], _LONGEST_VALUE), lead + _cut(head[start:], _LONGEST_VALUE)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
