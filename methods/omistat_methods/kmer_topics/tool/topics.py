"""Fit a topic model to a count table."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, get_args

import numpy as np

from omistat_containers.arrays import Floats, Ints
from omistat_containers.counts import check_counts
from omistat_containers.errors import (
    InputError,
    check_choice,
    check_number,
    check_size,
    counted,
    listing,
    warn,
)
from omistat_containers.run_writer import write_run
from omistat_containers.runs import FEATURE
from omistat_containers.selection import Container, Mask, Selection, select
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, generator
from omistat_methods.kmer_topics.results.topics import TOPIC
from omistat_methods.kmer_topics.tool.topic_slots import (
    sample_variables,
    table_vocabulary,
    topic_names,
)
from omistat_methods.kmer_topics.topics import general_topics
from omistat_methods.kmer_topics.topics.anchors import Spectrum, spectrum
from omistat_methods.kmer_topics.topics.genome_topics import Survey, fit_genomes, frequencies
from omistat_methods.kmer_topics.topics.vocabulary import Vocabulary
from omistat_methods.kmer_topics.topics.word_table import WordTable

Model = Literal["auto", "genomes", "general"]

_MOST_TOPICS, _MOST_SPECTRUM_SAMPLES = 500, 10_000
_SHORTEST_SPECTRUM_WORD = 8  # shorter words recur within a read, and so are noisier
_FEWEST_GENOME_WORDS = 200  # hashing then errs by 7% in a genome's size, and so in its share
_GENOME_MIN_COUNT = 10
_WORKING_COPIES = 10  # of the words × topics matrix


@dataclass(frozen=True)
class _Fit:
    """Shares, the topics over the words used, and what else a model has to store."""

    shares: Floats
    topics: Floats
    copies: Floats | None
    details: dict[str, Any]


@tool
def topics(
    data: Container,
    n_topics: int | None = None,
    *,
    model: Model = "auto",
    min_count: int | None = None,
    n_starts: int = 10,
    max_topics: int = 30,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    key_added: str | None = None,
    copy: bool = False,
    rng: Rng = 0,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Explain each sample as a mixture of a few topics (latent Dirichlet allocation).

    In a table of long k-mers the topics are the community's genomes, and their shares are read
    shares. In a table of taxa they are sub-communities. Topics are numbered by mean share.

    Parameters
    ----------
    n_topics
        The number of topics. By default it is chosen: from the table's spectrum for k-mers
        with k of 8 or more, and otherwise by held-out likelihood.
    model
        `"genomes"` is for k-mers long enough to belong to single genomes, and needs more samples
        than genomes. `"general"` takes any counts. `"auto"` decides from the feature names.
    min_count
        Features with a lower total over the samples are left out. By default 10 for genomes,
        which removes most sequencing errors, and otherwise 1.
    n_starts
        Random starts that the general model tries, besides one from anchor words.
    max_topics
        The most topics that the general model considers when it chooses their number.

    Returns
    -------
    None, or a copy if `copy`. Read the results with `get.topics_df`. The slots are:

    - `obsm[key]`: samples × topics shares. Each row sums to 1.
    - `varm[key]`: features × topics probabilities. Each column sums to 1.
    - `uns[key]`: `n_topics`, `model`, the likelihood `trace`, and the `spectrum` or the
      `held_out` likelihoods.
    - For genomes, `varm[key + "__copy_number"]` and `obsm[key + "__cell_share"]`.

    Examples
    --------
    >>> import anndata, numpy as np, omistat as om
    >>> rng = np.random.default_rng(0)
    >>> mixtures = rng.dirichlet([0.3] * 3, 40) @ rng.dirichlet([0.1] * 100, 3)
    >>> adata = anndata.AnnData(rng.multinomial(2000, mixtures))
    >>> om.tl.topics(adata)
    >>> list(om.get.topics_df(adata))
    ['topic_1', 'topic_2', 'topic_3']
    """
    check_choice("model", model, get_args(Model))
    if n_topics is not None:
        check_number("n_topics", n_topics, 1, _MOST_TOPICS, whole=True)
    if min_count is not None:
        check_number("min_count", min_count, 1, whole=True)
    check_number("n_starts", n_starts, 0, 10_000, whole=True)
    check_number("max_topics", max_topics, 1, _MOST_TOPICS, whole=True)
    runner, rng = Runner(n_jobs, executor), generator(rng)
    selection = select(data, mod=mod, layer=layer, mask_obs=mask_obs, mask_var=mask_var)
    totals = check_counts(selection)
    counts = selection.matrix.csc().T
    pooled, vocabulary = counts.sum(axis=1), table_vocabulary(selection)
    model = _choose_model(
        model, vocabulary, int(np.sum(pooled >= (min_count or _GENOME_MIN_COUNT)))
    )
    min_count = min_count or (_GENOME_MIN_COUNT if model == "genomes" else 1)
    words = np.flatnonzero(pooled >= min_count)
    if len(words) < 2:
        raise InputError(
            f"Only {counted(len(words), 'feature')} reached a total count of {min_count}. "
            "Sequence more deeply, add samples, or lower min_count."
        )
    # In the order of the ids, so that random starts do not depend on the table's own order.
    words = words[np.argsort(selection.features[words].to_numpy(object), kind="stable")]
    counts = counts[words]
    samples = np.flatnonzero(counts.sum(axis=0))
    samples = samples[selection.samples[samples].argsort()]
    table = WordTable.of(counts[:, samples].sorted_indices(), n_jobs)
    if n_topics is not None:
        _check_topics(n_topics, table, selection)
    if model == "genomes":
        fit = _fit_genomes(table, n_topics, selection)
    elif n_topics is None and vocabulary and vocabulary.k >= _SHORTEST_SPECTRUM_WORD:
        _check_samples(table)
        found = spectrum(table)
        fit = _fit_general(table, _count_genomes(found), n_starts, max_topics, rng, runner)
        fit.details.update(
            chosen=True, spectrum=("component", found.values), threshold=found.threshold
        )
    else:
        fit = _fit_general(table, n_topics, n_starts, max_topics, rng, runner)

    order = np.argsort(-fit.shares.mean(axis=0), kind="stable")
    shares = _placed(fit.shares[:, order], samples, len(totals))
    explained = fit.topics.any(axis=1) @ counts / totals
    sizes = None if fit.copies is None else fit.copies.sum(axis=0)[order]
    if sizes is not None:
        _warn_of_poor_genomes(explained * totals @ shares, sizes, min_count)
    variables = sample_variables(selection, shares, totals, explained, sizes)
    variables["probability"] = (FEATURE, TOPIC), _placed(fit.topics[:, order], words, len(pooled))
    if fit.copies is not None:
        copies = _placed(fit.copies[:, order].astype(np.int32), words, len(pooled))
        variables["copy_number"] = (FEATURE, TOPIC), copies
    variables |= {"model": model, "min_count": min_count, "n_used": len(words)} | fit.details
    variables |= asdict(vocabulary) if vocabulary else {}
    question = f"{counted(len(order), 'topic')}, {model} model"
    return write_run(
        selection, variables, method="topics", question=question, key=key_added, copy=copy
    )


def _choose_model(model: Model, vocabulary: Vocabulary | None, n_words: int) -> Model:
    if vocabulary is None:
        return "general" if model == "auto" else model
    if vocabulary.tells_genomes_apart(n_words):
        return "genomes" if model == "auto" else model
    if model != "general":
        warn(
            f"At k = {vocabulary.k}, unrelated genomes share many words by chance, so the topics "
            "may not be genomes. Count longer words, such as k=21."
        )
    return "general" if model == "auto" else model


def _check_topics(n_topics: int, table: WordTable, selection: Selection) -> None:
    if n_topics > min(table.n_samples, table.n_words):
        raise InputError(
            f"n_topics={n_topics} is more than {counted(table.n_samples, 'sample')} and "
            f"{counted(table.n_words, 'usable feature')} can determine. Ask for fewer."
        )
    n_rows = max(_WORKING_COPIES * (table.n_words + table.n_samples), selection.adata.n_vars)
    remedy = "Raise min_count, or count k-mers with a larger scaled."
    check_size(f"Fitting {n_topics} topics", 8 * n_topics * n_rows, remedy)


def _check_samples(table: WordTable) -> None:
    if table.n_samples > _MOST_SPECTRUM_SAMPLES:
        raise InputError(
            f"Genomes can be found in at most {_MOST_SPECTRUM_SAMPLES:,} samples. Fit some of them "
            "(mask_obs=), and project the others with om.tl.project_topics."
        )


def _fit_genomes(table: WordTable, n_topics: int | None, selection: Selection) -> _Fit:
    _check_samples(table)
    survey = Survey.of(table)
    found, chosen = survey.spectrum, n_topics is None
    if n_topics is None:
        n_topics = _count_genomes(found)
        _check_topics(n_topics, table, selection)
    elif n_topics != found.n_signals and found.has_noise_floor:
        warn(
            f"The spectrum shows {counted(found.n_signals, 'genome')}, not {n_topics}, so topics "
            "may be mixtures or parts of genomes. See om.pl.topics_spectrum."
        )
    fit = fit_genomes(survey, n_topics)
    details = {
        "chosen": chosen,
        "spectrum": ("component", found.values),
        "threshold": found.threshold,
        "trace": ("step", np.array(fit.trace)),
        "stage": ("step", fit.stages),
    }
    return _Fit(fit.shares, frequencies(fit.copies), fit.copies, details)


def _count_genomes(found: Spectrum) -> int:
    if not found.has_noise_floor:
        raise InputError(
            f"The number of genomes cannot be read from {counted(len(found.values), 'sample')}: "
            "it takes more samples than genomes, deep enough to share words. Add samples, pass "
            "n_topics, or use om.io.quantify_genomes with reference genomes."
        )
    last, following = found.values[found.n_signals - 1 : found.n_signals + 1]
    if last < 1.1 * found.threshold or following > 0.94 * found.threshold:
        warn(
            f"The choice of {counted(found.n_signals, 'genome')} was close: the spectrum has "
            f"{last:.2f} and {following:.2f} either side of {found.threshold:.2f}. "
            "See om.pl.topics_spectrum, and compare neighbouring n_topics."
        )
    return found.n_signals


def _warn_of_poor_genomes(counts: Floats, n_words: Floats, min_count: int) -> None:
    names = np.array(topic_names(len(counts)))
    if (shallow := counts < 1.5 * min_count * n_words).any():
        warn(
            f"The words of {listing(names[shallow])} are barely more frequent than min_count, so "
            "many were left out and the shares are too low. Add samples or reads."
        )
    if (small := n_words < _FEWEST_GENOME_WORDS).any():
        warn(
            f"Fewer than {_FEWEST_GENOME_WORDS} words make up {listing(names[small])}, so the "
            "shares are rough. Count the k-mers with a smaller scaled."
        )


def _fit_general(
    table: WordTable, n_topics: int | None, n_starts: int, max_topics: int, rng: Rng, runner: Runner
) -> _Fit:
    details: dict[str, Any] = {"chosen": n_topics is None}
    if n_topics is None:
        if min(table.n_samples, table.n_words) < 8:
            raise InputError("Choosing n_topics takes 8 samples and 8 features. Pass n_topics.")
        most = min(max_topics, general_topics.most_testable(table))
        compared = general_topics.held_out(table, most, rng, runner)
        n_topics = compared.n_topics
        details["held_out"] = "candidate", compared.scores
        details["held_out_error"] = "candidate", compared.errors
        details["candidate"] = "candidate", 1 + np.arange(len(compared.scores))
        if n_topics == most:
            warn(
                f"Held-out likelihood was still rising at {most} topics, the most that max_topics "
                "and the size of the table allow. There may be more."
            )
    tried = general_topics.fit_general(table, n_topics, n_starts, rng, runner)
    fit = tried.best
    if not fit.converged:
        warn("The likelihood was still rising when the fit stopped. See om.pl.topics_trace.")
    details["trace"] = "step", np.array(fit.trace)
    details["stage"] = "step", ["accelerated EM"] * len(fit.trace)
    details["start_log_likelihood"] = "start", tried.starts
    details["spectrum"] = "component", tried.spectrum
    return _Fit(fit.shares, fit.topics, None, details)


def _placed(values: Any, rows: Ints, n_rows: int) -> Any:
    whole = np.zeros((n_rows, values.shape[1]), values.dtype)
    whole[rows] = values
    return whole
