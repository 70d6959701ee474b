"""Join the samples of several files into one table."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData
from scipy import sparse

from omistat_containers.errors import InputError, listing
from omistat_containers.notes import get_note, set_notes
from omistat_containers.readers.tables import new_table
from omistat_containers.selection import check_unique
from omistat_containers.units import COUNTS, ESTIMATED_COUNTS

_SHARES_OF_READS = {COUNTS, "proportions", "percentages"}


def stacked(
    tables: Sequence[AnnData], names: Sequence[str] | None, *, omits_zeros: bool
) -> AnnData:
    """The samples of several files as one table, with 0 for a taxon that a file does not list.

    That holds for counts and their shares, and for any values if the format `omits_zeros`.
    """
    units = {get_note(table, "units") for table in tables}
    if len(units) > 1 and units & _SHARES_OF_READS and units != {COUNTS, ESTIMATED_COUNTS}:
        kinds = listing(sorted(unit or "other values" for unit in units))
        raise InputError(f"The files hold different units: {kinds}.", "Read each kind by itself.")
    obs = pd.concat([table.obs for table in tables])
    if names is not None:
        if any(table.n_obs != 1 for table in tables):
            raise InputError(
                "A file that is named for a sample must hold just one.", "Give a list of files."
            )
        obs.index = pd.Index(names)
    check_unique(obs.index, "sample")
    var = pd.concat([table.var for table in tables])
    var = var[~var.index.duplicated()]
    absent_is_zero = omits_zeros or units <= _SHARES_OF_READS
    if not absent_is_zero and any(table.n_vars < len(var) for table in tables):
        raise InputError("The files list different features.", "Merge them before reading.")
    blocks = []
    for table in tables:
        values = sparse.coo_matrix(table.X)
        columns = var.index.get_indexer(table.var_names)[values.col]
        blocks.append(
            sparse.csr_matrix((values.data, (values.row, columns)), (table.n_obs, len(var)))
        )
    adata = new_table(
        sparse.vstack(blocks), obs, var, units=units.pop() if len(units) == 1 else None
    )
    set_notes(adata, missing_value=get_note(tables[0], "missing_value"))
    return adata
