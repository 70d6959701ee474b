"""`tl.ascend`: check the arguments, find the ancestry and store it."""

from collections.abc import Mapping
from typing import Literal

import pandas as pd

from omistat_containers.design import Reference, build_design, design_columns
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns
from omistat_methods.ascend.bootstrap import stability
from omistat_methods.ascend.published.settings import SweepSettings
from omistat_methods.ascend.results import wording
from omistat_methods.ascend.screening.columns import Transform
from omistat_methods.ascend.tool.cautions import warn_of_published_search
from omistat_methods.ascend.tool.inputs import check_shape, scaled, screen_tiers
from omistat_methods.ascend.tool.options import AscendOptions
from omistat_methods.ascend.tool.positions import PositionTable, cis_markers
from omistat_methods.ascend.tool.tiers import as_own_table, select_tiers
from omistat_methods.ascend.tool.variables import to_variables
from omistat_methods.common.public import Mode, only_in, tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, seeds
from omistat_methods.preprocessing.scale import SCALE_USED, ScaleName

_PUBLISHED = [
    "alpha",
    "alpha_blanket",
    "correct_pairs",
    "correct_blankets",
    "min_votes",
    "max_iter",
]


@tool
@only_in("published", _PUBLISHED)
@only_in("robust", ["fdr", "cis_window", "positions", "background_positions", "scale"])
def ascend(
    data: Container,
    background: str,
    foreground: str,
    *,
    fdr: float = 0.1,
    cis_window: float | None = None,
    positions: PositionTable = None,
    background_positions: PositionTable = None,
    scale: ScaleName | None = None,
    correlation: Literal["pearson", "rank"] = "pearson",
    prescreen: float = 0.3,
    n_boot: int = 0,
    mode: Mode = "robust",
    alpha: float = 0.05,
    alpha_blanket: float = 0.05,
    correct_pairs: bool = True,
    correct_blankets: bool = False,
    min_votes: int = 1,
    max_iter: int = 10,
    adjust: Columns = None,
    reference: Reference = None,
    formula: str | None = None,
    tier: str = "tier",
    layer: str | Mapping[str, str] | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    mask_background: Mask = None,
    missing: Missing = "raise",
    key_added: str | None = None,
    copy: bool = False,
    rng: Rng = 0,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Find which foreground features are causal ancestors of which (ASCEND).

    The background, such as genotypes, must be known to precede the foreground, such as gene
    expression. Each pair is weighed under rival explanations, hidden causes among them, and gets a
    probability and a q-value. With measurement error, expect almost no claims without
    `cis_window`. Values that are not finite count as missing.

    Parameters
    ----------
    data
        A MuData with a modality per tier, or an AnnData whose `var` marks the tiers.
    background
        The tier that comes first causally: a modality, or a value of `var[tier]`.
    foreground
        The tier whose features are put in order: at most 6,500, or 2,000 in published mode.
    fdr
        A pair is claimed if its probability is above 0.5 and its q-value at most this.
    cis_window
        The distance, in the positions' units, within which a marker is cis to a feature: it acts
        on that feature itself, and not through others. By default no marker is.
    positions
        A table or file with the foreground's ids, `chromosome`, and `position` or `start` and
        `end`. BED files and BioMart exports do. By default these columns of `var`.
    background_positions
        The same for the background. By default its `var`, as the VCF and PLINK readers fill it,
        or else `positions`, if that lists the background's ids too.
    scale
        What the foreground's values are. By default it is recognised: `"counts"` (also estimated
        ones), `"log"` to take logs of raw intensities, or `"as_is"`.
    correlation
        `"rank"` replaces values by the normal scores of their ranks, for skewed data or
        outliers. Features with at most three values, such as genotypes, stay as they are.
    prescreen
        A background feature is tried as a witness if its adjusted marginal p-value is below this.
    n_boot
        Bootstrap resamples, which give each claim a `stability`. A sample drawn twice counts once.
    mode
        `"robust"` is omistat's own procedure. `"published"` reproduces the R package
        causalASCEND, which assumes that there are no hidden causes and controls no error rate.
    alpha
        In published mode, the level of the tests of pairs and of witnesses.
    alpha_blanket
        In published mode, the level at which a feature enters and stays in a Markov blanket.
    correct_pairs
        In published mode, adjust each sweep's pair p-values by Benjamini and Hochberg's method.
    correct_blankets
        In published mode, divide `alpha_blanket` by the number of background features.
    min_votes
        In published mode, the witnesses that a claim needs.
    max_iter
        In published mode, the most sweeps over the pairs.
    tier
        For an AnnData, the `var` column that holds each feature's tier.
    layer
        The foreground's layer to read instead of `X`, or `{tier: layer}`.
    mask_var
        Foreground features to use: a boolean `var` column's name, a boolean array or a list of ids.
    mask_background
        Background features to use, given like `mask_var`.
    missing
        Whether samples that lack metadata `"raise"` an error or `"drop"` out. Those that lack a
        tier are left out, with a warning.

    Returns
    -------
    None, or a copy if `copy`. The run is stored in the foreground modality:

    `varp[key]`
        The claims, sparse: 1 if the row is an ancestor of the column, 0.5 if a non-descendant.
    `varm[key]`
        `position` in the causal order (from 1), `depth`, `n_ancestors`, `n_descendants`,
        `n_unresolved`, `n_confounded`, `n_background_parents` and `status`.
    `uns[key]`
        The matrices `ancestral`, `probability`, `qvalue`, `pvalue`, `rule`, `sweep`, `votes` and
        `confounded` in the order of `node`, parents, witnesses, `n_sweeps` and `converged`.

    References
    ----------
    Asiedu S, Watson D. Causal ASCEND: scalable two-tier causal discovery on high-dimensional
    multi-omics data.

    Examples
    --------
    >>> import omistat as om
    >>> mdata = om.sim.two_tier(2000, 30, 8, sparsity=0.8, p_cross=0.1)
    >>> om.tl.ascend(mdata, "background", "foreground")
    >>> om.get.ancestral_matrix(mdata).shape
    (8, 8)
    """
    sweeps = SweepSettings(
        alpha, alpha_blanket, correct_pairs, correct_blankets, min_votes, max_iter
    )
    options = AscendOptions(
        fdr=fdr,
        cis_window=cis_window,
        has_position_table=positions is not None or background_positions is not None,
        prescreen=prescreen,
        n_boot=n_boot,
        sweeps=sweeps if mode == "published" else None,
    )
    runner, resamples = Runner(n_jobs, executor), seeds(rng, n_boot)

    causes, effects = select_tiers(
        data,
        (background, foreground),
        (mask_background, mask_var),
        tier=tier,
        layer=layer,
        mask_obs=mask_obs,
        columns=design_columns(as_columns(adjust), formula),
        missing=missing,
    )
    obs = pd.concat([effects.obs, causes.obs], axis=1)
    covariates = build_design(obs, as_columns(adjust), reference=reference, formula=formula).matrix
    transform = Transform.of(covariates, ranks=correlation == "rank")
    check_shape(effects, transform, options)
    cis = None
    if cis_window is not None:
        cis = cis_markers(effects, causes, cis_window, positions, background_positions)
    values, scale_used = scaled(as_own_table(effects, tier, foreground), scale, transform, options)

    inputs = screen_tiers(causes, effects.features, values, transform, cis, options, runner)
    # The pairs' tasks are brief and share large arrays, so they stay on this machine.
    found = options.procedure(inputs.tiers, Runner(n_jobs))
    if options.published:
        warn_of_published_search(found, inputs)
    recurrence = stability(inputs.tiers, options.procedure, resamples, runner) if n_boot else None

    variables = {**to_variables(found, recurrence, inputs), SCALE_USED: scale_used}
    del found  # a second copy of every matrix
    return write_run(
        effects,
        variables,
        method="ascend",
        question=f"ancestry within {foreground}, given {background}",
        key=key_added,
        copy=copy,
        findings=wording.findings,
        procedure=wording.procedure,
    )
