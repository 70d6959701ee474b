"""mothur's `.shared` tables."""

import numpy as np
from anndata import AnnData

from omistat_containers.errors import InputError, check_choice, listing
from omistat_containers.readers.layout import body_rows, find_layout, uneven_row
from omistat_containers.readers.source import Source
from omistat_containers.readers.tables import new_table


def read_shared(source: Source) -> AnnData:
    """The samples of one label, which is a clustering distance."""
    layout = find_layout(source)
    header = [name for name in layout.header if name]
    labels: dict[str, None] = {}
    samples, counts = [], []
    for line, cells in body_rows(source, layout):
        if cells[0] == header[0]:
            continue
        labels[cells[0]] = None
        if cells[0] == (source.label or next(iter(labels))):
            values = [cell for cell in cells[3:] if cell]
            if len(cells) < 3 or len(values) != int(cells[2]):
                raise uneven_row((line, cells), 3 + int(cells[2]) if cells[2:] else len(header))
            samples.append(cells[1])
            counts.append(np.array(values).astype(float))
    if source.label is None and len(labels) > 1:
        raise InputError(f"The file has several labels. Choose with label=: {listing(labels, 30)}.")
    if source.label is not None:
        check_choice("label", source.label, labels)
    return new_table(np.array(counts), samples, header[3 : 3 + len(counts[0])])
