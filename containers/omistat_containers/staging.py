"""Write several files so that a failure leaves none of them, and nothing is replaced unasked."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from omistat_containers.errors import InputError, listing


def nearest_existing(path: Path) -> Path:
    """The path itself, or its closest parent that exists."""
    path = path.absolute()
    return next(place for place in (path, *path.parents) if place.exists())


@contextmanager
def staged(
    folder: Path, *, overwrite: bool = False, outdated: Iterable[str] = ()
) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` once all of them are written.

    Files named in `outdated` belong to the same set: they are in the way like the others, and
    `overwrite` deletes those that get no successor.
    """
    with tempfile.TemporaryDirectory(prefix=".omistat-", dir=nearest_existing(folder)) as scratch:
        stage = Path(scratch, "stage")
        stage.mkdir()
        yield stage
        names = sorted(file.name for file in stage.iterdir())
        others = [folder / name for name in outdated if name not in names]
        folder.mkdir(parents=True, exist_ok=True)
        if not overwrite:
            _claim(folder, [*(folder / name for name in names), *others])
        for name in names:
            (stage / name).replace(folder / name)
        for path in others:
            path.unlink(missing_ok=True)


def _claim(folder: Path, paths: list[Path]) -> None:
    """Create the files empty. Of two programs that do so at once, only one can succeed."""
    claimed: list[Path] = []
    try:
        for path in paths:
            path.touch(exist_ok=False)
            claimed.append(path)
    except BaseException as error:
        for own in claimed:
            own.unlink()
        if isinstance(error, FileExistsError):
            cause = f"{str(folder)!r} already holds {listing([path.name])}, so nothing was written."
            raise InputError(cause, "Choose another folder.") from None
        raise
