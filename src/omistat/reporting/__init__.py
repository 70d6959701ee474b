"""One self-contained HTML file for the runs stored in a container."""

from pathlib import Path

from omistat.reporting.document import render
from omistat.reporting.sections import sections_of
from omistat_containers.errors import InputError
from omistat_containers.selection import Container
from omistat_containers.staging import staged
from omistat_methods.common.public import public

__all__ = ["report"]

_NAME_A_PAGE = "Name a file that ends in .html, such as 'report.html'."


@public
def report(
    data: Container,
    path: str | Path,
    *,
    title: str = "omistat report",
    group: str | None = None,
    pair: str | None = None,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
) -> Path:
    """Write the stored runs as one HTML file, to read offline or send to a collaborator.

    Each run has its findings in plain words, plots, a sortable table, its warnings and
    parameters, and a methods paragraph with the citation. Nothing is refitted.

    Parameters
    ----------
    path
        The `.html` file to write. An existing one is replaced once the new one is complete.
    title
        The report's heading.
    group
        A metadata column by which plots of samples, such as the mix of topics, are grouped.
    pair
        For a test of several levels, the one comparison to present, by its label.
    key
        Report only the run under this key. By default all runs.
    mod
        Report only this modality of a MuData. By default all.

    Returns
    -------
    The path of the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import omistat as om
    >>> adata = om.sim.microbiome()
    >>> om.tl.caft(adata, "group")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     om.report(adata, pathlib.Path(folder, "report.html")).name
    'report.html'
    """
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder.", _NAME_A_PAGE, argument="path")
    if path.suffix.lower() not in (".html", ".htm"):  # such as the study's own h5ad
        raise InputError(f"{path.name!r} is not the name of a page.", _NAME_A_PAGE, argument="path")
    html = render(
        sections_of(data, key, mod, {"group": group, "pair": pair, "label": label}), title
    )
    with staged(path.parent, overwrite=True) as stage:
        (stage / path.name).write_text(html, encoding="utf-8")
    return path
