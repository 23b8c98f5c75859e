"""Lays each target and variant's best-scoring structure over its reference, on both sides."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from benchwarden.definitions.structures import StructureKeys
from benchwarden.errors import PlatformError
from benchwarden.execution.server_process import ProcessEnded, ServerProcess
from benchwarden.execution.source import checksum
from benchwarden.execution.worker.content_store import CONTENTS
from benchwarden.execution.worker.variables import Variables, thread_counts
from benchwarden.pipeline.engine.commit_runs import CommitRuns
from benchwarden.pipeline.engine.held_structures import note_reused, sort_out
from benchwarden.pipeline.engine.workspace import Workspace, prepared_in
from benchwarden.pipeline.records.best_structures import ScoredStructure
from benchwarden.pipeline.records.cell_rows import finished_samples
from benchwarden.pipeline.records.journal_state import Cell, JournalState
from benchwarden.pipeline.runs.folder import case_twins, cell_folder
from benchwarden.result.model import DEFAULT_VARIANT
from benchwarden.result.store import STRUCTURES_FOLDER
from benchwarden.result.structures import BestStructure
from benchwarden.structures.formats import usual_suffix
from benchwarden.structures.overlay import Overlay
from benchwarden.structures.pymol_script import SCRIPT_FILE, ScriptedModel, pymol_script
from benchwarden.structures.server import NamedFile, OverlayReply, OverlayRequest, OverlayServer
from benchwarden.words import legible, without_addresses

Side = Literal["base", "head"]

_SECONDS = 600
_MOST_COPIED_BYTES = 1_000_000_000
_LONGEST_PROBLEM = 300


@dataclass
class KeptStructures:
    listed: list[BestStructure] = field(default_factory=list)
    overlays: dict[BestStructure, Overlay] = field(default_factory=dict)
    copies: dict[str, Path] = field(default_factory=dict)
    scripts: dict[str, str] = field(default_factory=dict)
    """Both go by the path in the result's folder."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Chosen:
    side: Side
    among: int
    structure: ScoredStructure


def best_structures(runs: CommitRuns) -> KeptStructures:
    if not (keys := runs.test.keys.structures):
        return KeptStructures()
    for each in runs:
        sort_out(each.workspace, each.journal.structures)
        note_reused(each.workspace, each.journal.structures)
    by_target: dict[str, list[_Chosen]] = {}
    for chosen in _chosen(runs):
        by_target.setdefault(chosen.structure.key.target, []).append(chosen)
    overlayer = _Overlayer(runs.head.workspace, keys, is_compared=bool(runs.base))
    try:
        for target, of_target in by_target.items():
            overlayer.add(target, of_target)
    except (PlatformError, OSError) as error:  # the verdict must still be written
        overlayer.kept.warnings.append(without_addresses(f"Some structures are missing: {error}"))
    finally:
        overlayer.close()
    return overlayer.kept


def _chosen(runs: CommitRuns) -> Iterator[_Chosen]:
    """More samples find a better score, so both sides choose among equally many."""
    journals: dict[Side, JournalState] = {"base": runs.base.journal} if runs.base else {}
    journals["head"] = runs.head.journal
    places = {side: _places(journal) for side, journal in journals.items()}
    cells = dict.fromkeys(Cell.of(key) for key in runs.head.journal.planned)
    for cell in cells:
        found = {side: own[cell] for side, own in places.items() if cell in own}
        last = min(map(max, found.values()), default=(0, 0))
        if len(found) > 1 and last[0] > 1:  # only a miss gets a second draw
            last = min(
                max((at for at in own if at[0] == 1), default=last) for own in found.values()
            )
        for side, own in found.items():
            if best := journals[side].structures.best(cell, last):
                yield _Chosen(side, sum(each <= last for each in own), best)


def _places(journal: JournalState) -> dict[Cell, list[tuple[int, int]]]:
    places: dict[Cell, list[tuple[int, int]]] = {}
    for key, *_ in finished_samples(journal):
        places.setdefault(Cell.of(key), []).append((key.draw, key.number))
    return places


class _Overlayer:
    def __init__(self, workspace: Workspace, keys: StructureKeys, is_compared: bool):
        self._workspace, self._keys, self._is_compared = workspace, keys, is_compared
        test, run, prepared = workspace.test, workspace.run, workspace.prepared
        self._twins = case_twins(test.variants) | case_twins(test.targets)
        # An untrusted run may read a trusted base, whose files are in the store above its own.
        self._stores = [workspace.content_store.folder]
        self._stores += [] if run.info.trusted else [run.cache.state.parent / CONTENTS]
        self._inputs = [prepared.root, *workspace.data.values(), *prepared.inputs]
        self._inputs += [] if test.folder.is_relative_to(prepared.root) else [test.folder]
        self._process: ServerProcess[OverlayReply] | None = None
        self._room = _MOST_COPIED_BYTES
        self.kept = KeptStructures()

    def close(self) -> None:
        if self._process:
            self._process.close(at_once=True)
        self._process = None

    def add(self, target: str, chosen: Sequence[_Chosen]) -> None:
        folder = f"{STRUCTURES_FOLDER}/{cell_folder(target, self._twins)}"
        reference, scripted = self._reference(target), []
        for each in chosen:
            found, label = each.structure, self._label(each)
            name, file = label + usual_suffix(found.name), self._stored(found.checksum)
            path = f"{folder}/{name}" if file and self._copy(file, f"{folder}/{name}") else None
            reply = self._reply(found, file, reference)
            listed = self._listed(each, path, reply)
            self.kept.listed.append(listed)
            if reply.overlay:
                self.kept.overlays[listed] = reply.overlay
            if reply.overlay and path:
                scripted.append(ScriptedModel(label, name, reply.overlay))
        if scripted:
            name = f"reference{usual_suffix(reference.name)}"
            if not (self._is_committed(reference) and self._copy(reference, f"{folder}/{name}")):
                name = reference.as_posix()
            self.kept.scripts[f"{folder}/{SCRIPT_FILE}"] = pymol_script(name, scripted)

    def _copy(self, file: Path, path: str) -> bool:
        """Put the file into the result, if there is room."""
        if fits := (size := file.stat().st_size) <= self._room:
            self._room -= size
            self.kept.copies[path] = file
        return fits

    def _label(self, chosen: _Chosen) -> str:
        variant, side = chosen.structure.key.variant, chosen.side if self._is_compared else "best"
        return side if variant == DEFAULT_VARIANT else f"{side}-{cell_folder(variant, self._twins)}"

    def _reference(self, target: str) -> Path:
        workspace, made = self._workspace, self._workspace.prepared.targets
        values = {**workspace.test.targets.get(target, {}), **workspace.values, "target": target}
        values |= {"prepared": prepared_in(made, target).as_posix()} if made else {}
        return workspace.test.folder / self._keys.reference_path(values).replace("\0", "")

    def _is_committed(self, file: Path) -> bool:
        """Only what is committed is published, since data may be licensed."""
        test, run = self._workspace.test, self._workspace.run
        file, folder = file.resolve(), test.folder.resolve()
        name = file.relative_to(folder).as_posix() if file.is_relative_to(folder) else ""
        is_listed = name in run.inputs[test.name] and name not in run.uncommitted[test.name]
        return is_listed and checksum(file) == run.inputs[test.name][name]

    def _stored(self, wanted: str) -> Path | None:
        return next((each / wanted for each in self._stores if (each / wanted).is_file()), None)

    def _reply(self, found: ScoredStructure, file: Path | None, reference: Path) -> OverlayReply:
        if found.problem or not file:
            problem = found.problem or f"{found.name} is no longer in the state folder"
            return OverlayReply(problem=problem)
        # The page shows the reference, so a path or a link must not bring in just any file.
        real = Path(os.path.realpath(reference))
        if not any(real.is_relative_to(each.resolve()) for each in self._inputs):
            problem = f"the reference {reference.name} is outside the project and the test's `data`"
            return OverlayReply(problem=problem)
        if not os.path.isfile(real):  # noqa: PTH113 (pathlib raises for a name that is too long)
            return OverlayReply(problem=f"the reference {reference.name} does not exist")
        files = NamedFile(file, found.name), NamedFile(real, reference.name)
        try:
            return self._ask(OverlayRequest(*files, self._keys.align, found.row, found.rows))
        except (ProcessEnded, PlatformError, OSError) as error:
            self.close()
            return OverlayReply(problem=f"the reader of {found.name} did not finish: {error}")

    def _ask(self, request: OverlayRequest) -> OverlayReply:
        """The process is in the sandbox if the samples are."""
        if not self._process:
            workspace = self._workspace
            shown = [each for each in (*self._stores, *self._inputs) if each.exists()]
            launcher = workspace.run.variables(workspace.test).allowing(shown).launcher
            variables = Variables.allowed(thread_counts(1), None, trusted=False)
            variables = replace(variables, launcher=launcher)
            self._process = ServerProcess(variables, OverlayServer, OverlayReply)
        return self._process.ask(request, _SECONDS)

    def _listed(self, chosen: _Chosen, path: str | None, reply: OverlayReply) -> BestStructure:
        found, overlay = chosen.structure, reply.overlay
        return BestStructure(
            variant=found.key.variant,
            target=found.key.target,
            side=chosen.side,
            among=chosen.among,
            draw=found.key.draw,
            sample=found.key.number,
            seed=found.seed,
            score=found.score,
            path=path,
            rmsd=overlay.rmsd if overlay else None,
            unit=overlay.unit if overlay else "",
            paired=len(overlay.partners) if overlay else 0,
            moved=len(overlay.moved) if overlay else 0,
            problem=reply.problem and self._for_publishing(reply.problem),
        )

    def _for_publishing(self, problem: str) -> str:
        """A library's message may quote the file."""
        text = legible(without_addresses(self._workspace.all_secrets.mask(problem)))
        text = " ".join(text.split())
        return text if len(text) <= _LONGEST_PROBLEM else f"{text[:_LONGEST_PROBLEM]}…"
