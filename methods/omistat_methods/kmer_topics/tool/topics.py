"""Fit a topic model to a count table."""

from typing import Literal

import numpy as np

from omistat_containers.errors import counted
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Container, Mask, Selection, select
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, generator
from omistat_methods.kmer_topics.results import topics_wording
from omistat_methods.kmer_topics.tool import topic_variables as v
from omistat_methods.kmer_topics.tool.topic_fits import TopicFit, fit_general, fit_genomes
from omistat_methods.kmer_topics.tool.topic_inputs import TopicInputs, topic_inputs
from omistat_methods.kmer_topics.tool.topic_options import TopicOptions


@tool
def topics(
    data: Container,
    n_topics: int | None = None,
    *,
    model: Literal["auto", "genomes", "general"] = "auto",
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
        The number of topics. By default it is chosen from the data.
    model
        `"genomes"` is for k-mers long enough to belong to single genomes, which may outnumber the
        samples and have other strains in each. `"general"` takes any counts. `"auto"` decides from
        the feature names.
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
    - For genomes, `varm[key + "__copy_number"]` and `obsm[key + "__cell_share"]`, and in
      `uns[key]` the `genome_model` that was used. Their `varm` is sparse beyond 1 GiB.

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
    options = TopicOptions(n_topics, model, min_count, n_starts, max_topics)
    runner = Runner(n_jobs, executor)
    selection = select(data, mod=mod, layer=layer, mask_obs=mask_obs, mask_var=mask_var)
    inputs = topic_inputs(selection, options)
    fitting = fit_genomes if inputs.model == v.TopicModel.GENOMES else fit_general
    fit = fitting(inputs, options, generator(rng), runner)
    return write_run(
        selection,
        _variables(selection, inputs, fit) | {v.CHOSEN: n_topics is None},
        method="topics",
        question=f"{counted(fit.shares.shape[1], 'topic')}, {inputs.model} model",
        key=key_added,
        copy=copy,
        findings=topics_wording.findings,
        procedure=topics_wording.procedure,
    )


def _variables(selection: Selection, inputs: TopicInputs, fit: TopicFit) -> v.TopicVariables:
    n_samples, n_features = len(inputs.totals), len(selection.features)
    shares = v.placed(fit.shares, inputs.samples, n_samples)
    explained = np.bincount(inputs.samples, fit.explained, n_samples) / inputs.totals
    variables = v.sample_variables(selection, shares, inputs.totals, explained, fit.sizes)
    variables[v.PROBABILITY] = v.placed(fit.probabilities, inputs.words, n_features)
    if fit.copies is not None:
        variables[v.COPY_NUMBER] = v.placed(fit.copies.astype(np.int32), inputs.words, n_features)
    if counted_as := inputs.vocabulary:
        variables |= {
            v.K: counted_as.k,
            v.CANONICAL: counted_as.canonical,
            v.SCALED: counted_as.scaled,
        }
    used: v.TopicVariables = {
        v.MODEL: inputs.model,
        v.MIN_COUNT: inputs.min_count,
        v.N_USED: len(inputs.words),
    }
    return variables | used | fit.details
