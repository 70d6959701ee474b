"""Apply fitted topics to new samples."""

import numpy as np
from scipy import sparse

from omistat_containers.arrays import Floats, Ints
from omistat_containers.counts import check_counts
from omistat_containers.errors import InputError, counted, listing, warn
from omistat_containers.messages import Argument
from omistat_containers.notes import get_note
from omistat_containers.run_writer import write_run
from omistat_containers.runs import Run
from omistat_containers.selection import Container, Mask, Selection, select
from omistat_methods.common.public import tool
from omistat_methods.kmer_topics.counting.words import encode_words, kept_by_hash
from omistat_methods.kmer_topics.results import topics_wording
from omistat_methods.kmer_topics.results.topics import fitted_run, stored_vocabulary
from omistat_methods.kmer_topics.tool import topic_variables as v
from omistat_methods.kmer_topics.tool.topic_inputs import table_vocabulary
from omistat_methods.kmer_topics.topics.strains.genomes import genome_depths, read_shares
from omistat_methods.kmer_topics.topics.topic_updates import fit_shares


@tool
def project_topics(
    data: Container,
    fitted: Container,
    *,
    key: str | None = None,
    fitted_mod: str | None = None,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    key_added: str | None = None,
    copy: bool = False,
) -> Container | None:
    """Find the shares of already fitted topics in new samples.

    Features are matched by name, and one that the new table lacks counts as 0. Tables of k-mers
    may differ in `scaled`: the words that both would keep are used.

    Parameters
    ----------
    fitted
        The object on which `tl.topics` was run.
    key
        The key of that run. Needed only to choose among several.
    fitted_mod
        The modality that holds that run.

    Returns
    -------
    None, or a copy if `copy`. The shares are in `obsm[key_added]`, by default `"topics"`, and
    `get.topics_df`, `get.topic_counts` and `pl.topics_structure` read them.

    Examples
    --------
    >>> import anndata, numpy as np, omistat as om
    >>> rng = np.random.default_rng(0)
    >>> mixtures = rng.dirichlet([0.3] * 3, 40) @ rng.dirichlet([0.1] * 100, 3)
    >>> adata = anndata.AnnData(rng.multinomial(2000, mixtures))
    >>> fitted = om.tl.topics(adata[:30], 3, copy=True)
    >>> new = om.tl.project_topics(adata[30:], fitted, copy=True)
    >>> om.get.topics_df(new).shape
    (10, 3)
    """
    run = fitted_run(fitted, key, fitted_mod)
    selection = select(data, mod=mod, layer=layer, mask_obs=mask_obs, mask_var=mask_var)
    if selection.adata is run.adata and (key_added or "topics") == run.key and not copy:
        raise InputError(
            f"This would replace the fitted run {run.key!r}.",
            ("Choose another ", Argument("key_added", bare=True), "."),
            argument="key_added",
        )
    totals = check_counts(selection)
    if (min_count := get_note(selection.adata, "min_count") or 1) > 1:
        warn(
            f"The new table lacks the words seen fewer than {min_count} times, which lowers the "
            "shares of rare genomes.",
            ("Count it with ", Argument("min_count", 1, of="io.count_kmers"), "."),
        )
    counts, comparable, words = _matched_counts(selection, run)
    if not counts.nnz:
        raise InputError(
            f"The samples have none of the topics' features: {listing(selection.features, 3)} "
            f"against {listing(run.features, 3)}.",
            "Prepare both tables in the same way.",
        )
    shares, explained = _shares(counts, run, words)
    sizes = run[v.N_WORDS] if run[v.MODEL] == v.TopicModel.GENOMES else None
    variables = v.sample_variables(
        selection, shares, totals, explained / np.maximum(comparable, 1), sizes
    )
    variables |= {v.MODEL: run[v.MODEL], v.PROJECTED_FROM: run.key}
    question = f"projection on {counted(shares.shape[1], 'fitted topic')}"
    return write_run(
        selection,
        variables,
        method="topics",
        question=question,
        key=key_added,
        copy=copy,
        findings=topics_wording.findings,
        procedure=topics_wording.procedure,
    )


def _shares(counts: sparse.csr_array, run: Run, words: Ints) -> tuple[Floats, Floats]:
    """By the fitted model's own rule. Also each sample's count that the topics account for."""
    probabilities = sparse.csr_array(run[v.PROBABILITY][words])
    if v.PRESENCE not in run:
        return fit_shares(counts, probabilities.toarray()), counts.sum(axis=0)
    copies = sparse.csr_array(run[v.COPY_NUMBER][words])
    depths, sizes = genome_depths(counts, copies, run[v.PRESENCE]), run[v.N_WORDS]
    return read_shares(depths, sizes), depths @ (sizes * probabilities.sum(axis=0))


def _matched_counts(selection: Selection, run: Run) -> tuple[sparse.csr_array, Floats, Ints]:
    """On the topics' features that the new table could hold: its counts, and their places.

    In between: each sample's total over the features that the fitted table could have held.
    """
    used = np.flatnonzero(run[v.PROBABILITY].sum(axis=1))
    names, counts = run.adata.var_names[used], selection.matrix.csc().T
    places = names.get_indexer(selection.features)
    visible = ~names.isin(selection.adata.var_names.delete(selection.matrix.columns))
    comparable = np.ones(len(places), bool)
    old, new = stored_vocabulary(run), table_vocabulary(selection)
    if old and new:
        if (old.k, old.canonical) != (new.k, new.canonical):
            raise InputError(
                f"The topics are of {old}, but the new table has {new}.",
                "Count it again with the same settings.",
            )
        visible &= kept_by_hash(encode_words(names), new.scaled)
        if old.scaled > new.scaled:
            comparable = kept_by_hash(encode_words(selection.features), old.scaled)
    found = np.flatnonzero(places >= 0)
    placing = sparse.csr_array(
        (np.ones(len(found)), (places[found], found)), shape=(len(used), len(places))
    )
    return (placing @ counts)[visible], comparable @ counts, used[visible]
