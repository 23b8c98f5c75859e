"""Whether a model's weights came with it."""

from pathlib import Path

from benchwarden.models.checks import CheckResult, warning
from benchwarden.models.hub import Files
from benchwarden.models.package.files import MB, is_pointer, size_of
from benchwarden.models.package.metadata import Metadata
from benchwarden.words import counted, listing


def check_weights(folder: Path, files: list[Path], metadata: Metadata, names: Files) -> CheckResult:
    if pointers := [file.relative_to(folder).as_posix() for file in files if is_pointer(file)]:
        return warning(
            f"Only a Git LFS pointer stands for {counted(len(pointers), 'file')}: "
            f"{listing(pointers, limit=2)}.",
            "In a folder, run `git lfs pull`. From GitHub, --surface downloads them.",
        )
    if lacks_weights(folder, files, metadata, names):
        return warning(
            f"Model Size is {metadata['Model Size']:,.0f} MB, far more than is here, and "
            f"{names.weights_elsewhere} says that files are kept outside git.",
            f"Download the weights into {names.weights}, or use --from_s3.",
        )
    return CheckResult("No file is a Git LFS pointer.")


def lacks_weights(folder: Path, files: list[Path], metadata: Metadata, names: Files) -> bool:
    stated = metadata.get("Model Size")
    if not (isinstance(stated, int | float) and (folder / names.weights_elsewhere).exists()):
        return False
    # The stated size is rounded up, and may count git's history.
    return 2 * size_of(files) / MB + 5 < stated < 1e9
