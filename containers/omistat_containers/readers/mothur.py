"""mothur's `.shared` tables."""

import numpy as np
from anndata import AnnData

from omistat_containers.errors import InputError, check_choice, listing
from omistat_containers.messages import Argument
from omistat_containers.readers.source import TableFile, library_at_work
from omistat_containers.readers.tables import new_table
from omistat_containers.readers.text.header import find_layout
from omistat_containers.readers.text.rows import uneven_row


def read_shared(source: TableFile) -> AnnData:
    """The samples of one label, which is a clustering distance."""
    layout = find_layout(source)
    header = [name for name in layout.header if name]
    labels: dict[str, None] = {}
    samples, counts = [], []
    for line, cells in layout.rows():
        if cells[0] == header[0]:
            continue
        labels[cells[0]] = None
        if cells[0] == (source.label or next(iter(labels))):
            values = [cell for cell in cells[3:] if cell]
            n_otus = int(cells[2]) if "".join(cells[2:3]).isdecimal() else len(header) - 3
            if len(values) != n_otus:
                raise uneven_row((line, cells), 3 + n_otus)
            samples.append(cells[1])
            counts.append(values)
    if source.label is None and len(labels) > 1:
        raise InputError(
            f"The file has several labels: {listing(labels, 30)}.",
            ("Choose one, as with ", Argument("label", next(iter(labels))), "."),
            argument="label",
        )
    if source.label is not None:
        check_choice("label", source.label, labels)
    with library_at_work():
        return new_table(np.array(counts, float), samples, header[3 : 3 + len(counts[0])])
