"""The process in which structures are read, since a damaged file can crash a library in C++."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchwarden.arrays.hangs import ending_on_hang
from benchwarden.arrays.reader_server import ReaderServer
from benchwarden.result.base import Model
from benchwarden.structures.compare import lay_over
from benchwarden.structures.overlay import Overlay
from benchwarden.structures.structure import StructureError
from benchwarden.words import counted


class NamedFile(NamedTuple):
    path: Path
    name: str
    """It tells the format, since a stored file is named by its checksum."""


class OverlayRequest(NamedTuple):
    model: NamedFile
    reference: NamedFile
    align: bool = True
    row: int = 0
    rows: int = 1
    """The place of the best row in the sample's table, and the table's length."""


class OverlayReply(Model):
    overlay: Overlay | None = None
    problem: str | None = None


class OverlayServer(ReaderServer[OverlayRequest]):
    def answer(self, request: OverlayRequest) -> OverlayReply:
        with ending_on_hang(request.model.path, request.reference.path):
            return overlay_files(request)


def overlay_files(request: OverlayRequest) -> OverlayReply:
    own, theirs = request.model, request.reference
    try:
        from benchwarden.structures.read import models_in

        with _explained(f"the reference {theirs.name} cannot be read"):
            references = models_in(*theirs)
            reference = references[0]()
        with _explained(f"{own.name} cannot be read"):
            models = models_in(*own)
            at = _place_of_best(len(models), request.row, request.rows)
            model = models[at]()
        first = f" with the first of the reference's {len(references):,} models"
        with _explained(f"{own.name} cannot be matched{first if references[1:] else ''}"):
            return OverlayReply(overlay=lay_over(model, reference, request.align, at + 1))
    except ModuleNotFoundError:
        return OverlayReply(problem="to draw structures, install benchwarden's extra `structures`")
    except StructureError as error:
        return OverlayReply(problem=str(error))


def _place_of_best(models: int, row: int, rows: int) -> int:
    if models == rows:
        return row
    # Vina lists more poses than it writes, and both the best first.
    if models == 1 or (models < rows and row == 0):
        return 0
    raise StructureError(
        f"it has {models:,} models for {counted(rows, 'row')}. "
        "Write only the best model, or one for each row"
    )


@contextmanager
def _explained(start: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise StructureError(f"{start}: {str(error) or type(error).__name__}") from None
