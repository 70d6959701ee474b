"""Check the user's arguments, run ASCEND and store the result."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from omistat_containers.arrays import Ints
from omistat_containers.counts import warn_of_raw_counts
from omistat_containers.design import Reference, build_design, design_columns
from omistat_containers.errors import (
    InputError,
    check_choice,
    check_number,
    check_size,
    counted,
    listing,
    warn,
)
from omistat_containers.matrix import look_like_counts
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Columns, Container, Mask, Missing, Selection, as_columns
from omistat_methods.ascend import discovery
from omistat_methods.ascend.columns import (
    Centred,
    Transform,
    centre,
    fingerprints,
    originals,
    probes,
)
from omistat_methods.ascend.options import Options
from omistat_methods.ascend.prescreen import Screen, screen
from omistat_methods.ascend.tool.slots import arrange
from omistat_methods.ascend.tool.tiers import select_tiers
from omistat_methods.common.public import Mode, tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, seeds

_MOST_FOREGROUND = 2000
_FEWEST_SAMPLES = 10


@tool
def ascend(
    data: Container,
    background: str,
    foreground: str,
    *,
    alpha: float = 0.05,
    alpha_blanket: float = 0.05,
    correct_pairs: bool = True,
    correct_blankets: bool = False,
    min_votes: int = 1,
    prescreen: float = 0.3,
    max_iter: int = 10,
    guard_confounding: bool = True,
    correlation: Literal["pearson", "rank"] = "pearson",
    n_boot: int = 0,
    mode: Mode = "robust",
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
    expression. ASCEND assumes linear effects and no hidden common causes, and controls no error
    rate for its claims. Values that are not finite count as missing.

    Parameters
    ----------
    data
        A MuData with a modality per tier, or an AnnData whose `var` marks the tiers.
    background
        The tier that comes first causally: a modality, or a value of `var[tier]`.
    foreground
        The tier whose features are put in order, at most 2,000 of them.
    alpha
        The level of the tests of pairs and of witnesses.
    alpha_blanket
        The level at which a feature enters and stays in a Markov blanket.
    correct_pairs
        Adjust each sweep's pair p-values by Benjamini and Hochberg's method.
    correct_blankets
        Divide `alpha_blanket` by the number of background features. This can help with many
        markers and few samples.
    min_votes
        The witnesses that a claim needs.
    prescreen
        A background feature is tried for a blanket if its adjusted marginal p-value is below this.
    max_iter
        The most sweeps over the pairs.
    guard_confounding
        In robust mode, ask for stronger evidence once pairs show signs of hidden common causes.
    correlation
        `"rank"` replaces values by the normal scores of their ranks, for skewed data or
        outliers. Features with at most three values, such as genotypes, stay as they are.
    n_boot
        Bootstrap resamples, which give each claim a `stability`. A sample drawn twice counts once.
    mode
        `"robust"` makes fewer false claims, ignores column order, constants and duplicates, and
        tests on complete samples. `"published"` reproduces the R package causalASCEND.
    tier
        For an AnnData, the `var` column that holds each feature's tier.
    layer
        The foreground's layer to read instead of `X`, or `{tier: layer}`.
    mask_var
        Foreground features to use: a boolean `var` column's name, a boolean array or a list of ids.
    mask_background
        Background features to use, given like `mask_var`.
    missing
        Whether samples that lack metadata or a tier `"raise"` an error or `"drop"` out.

    Returns
    -------
    None, or a copy if `copy`. The run is stored in the foreground modality:

    `varp[key]`
        The claims, sparse: 1 if the row is an ancestor of the column, 0.5 if a non-descendant.
    `varm[key]`
        `position` in the causal order (from 1), `depth`, `n_ancestors`, `n_descendants`,
        `n_unresolved`, `n_confounded`, `n_background_parents` and `status`.
    `uns[key]`
        The matrices `ancestral`, `pvalue`, `rule`, `sweep`, `votes` and `confounded` in the order
        of `node`, parents, witnesses, counts of tests, `n_sweeps` and `converged`.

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
    check_choice("correlation", correlation, ("pearson", "rank"))
    check_choice("guard_confounding", guard_confounding, (True, False))
    check_choice("correct_pairs", correct_pairs, (True, False))
    check_choice("correct_blankets", correct_blankets, (True, False))
    check_number("alpha", alpha, 0, 1, exclusive=True)
    check_number("alpha_blanket", alpha_blanket, 0, 1, exclusive=True)
    check_number("prescreen", prescreen, 1e-300, 1)
    check_number("min_votes", min_votes, 1, 10_000, whole=True)
    check_number("max_iter", max_iter, 1, 1000, whole=True)
    check_number("n_boot", n_boot, 0, 100_000, whole=True)
    options = Options(
        alpha=alpha,
        alpha_blanket=alpha_blanket,
        correct_pairs=correct_pairs,
        correct_blankets=correct_blankets,
        min_votes=int(min_votes),
        prescreen=prescreen,
        max_iter=max_iter,
        guard_confounding=guard_confounding and mode == "robust",
        robust=mode == "robust",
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
    _check_shape(effects)
    covariates = build_design(obs, as_columns(adjust), reference=reference, formula=formula).matrix
    transform = Transform.of(covariates, ranks=correlation == "rank")
    if len(obs) - transform.n_covariates < _FEWEST_SAMPLES:
        raise InputError(
            f"Too few samples: ASCEND needs {_FEWEST_SAMPLES} beyond the covariates' "
            f"{counted(transform.n_covariates, 'coefficient')}, and there are {len(obs)} in all."
        )

    if correlation == "pearson" and look_like_counts(effects.matrix.dense()).all():
        warn_of_raw_counts("ASCEND")
    centred = centre(effects.matrix, transform)
    searched, stand_ins = _distinct(centred, effects.features, options)
    centred = centred.take(searched)
    screened = screen(causes.matrix, centred, transform, options, runner)
    _check_background(screened, causes, options)
    candidates = causes.matrix.take(screened.candidates)
    problem = discovery.Problem(
        candidates, effects.matrix.take(searched), screened.n_hypotheses, transform, options
    )
    # A sweep's tasks are brief and share large arrays, so they stay on this machine.
    found = discovery.discover(problem, centred, Runner(n_jobs))
    _warn_about_search(found, effects.features[searched], options)
    names = effects.features[searched].append(causes.features[screened.candidates])
    stored = arrange(
        found,
        discovery.stability(problem, found.search.wary, resamples, runner) if n_boot else None,
        stand_ins,
        effects.features,
        names.to_numpy(object),
    )
    stored |= {
        "n_background": causes.matrix.shape[1],
        "n_background_constant": screened.n_constant,
        "n_background_duplicate": screened.n_copies,
    }
    question = f"ancestry within {foreground}, given {background}"
    return write_run(effects, stored, method="ascend", question=question, key=key_added, copy=copy)


def _check_shape(effects: Selection) -> None:
    n_samples, n_features = effects.matrix.shape
    if n_features > _MOST_FOREGROUND:
        raise InputError(
            f"The foreground has {n_features:,} features; the limit is {_MOST_FOREGROUND:,}, since "
            "every pair is tested. Choose some, such as a pathway's genes, with mask_var=."
        )
    if n_features < 2:
        raise InputError("The foreground has 1 feature. ASCEND orders pairs: give it at least 2.")
    check_size("The foreground", 8 * n_samples * n_features, "Use fewer features (mask_var=).")


def _distinct(centred: Centred, features: pd.Index, options: Options) -> tuple[Ints, Ints]:
    """The features to search, and which of those stands in for each feature (-1: none)."""
    everything = np.arange(len(features))
    if len(constant := features[centred.scale == 0]):
        fate = "left unresolved" if options.robust else "called unrelated to all others"
        warn(
            "Foreground features that are constant, missing or fixed by the covariates are "
            f"{fate}: {listing(constant)}."
        )
    if not options.robust:
        return everything, everything
    first = originals(fingerprints(centred, probes(len(centred.values))))
    searched = everything[first == everything]
    if len(searched) < 2:
        raise InputError(
            "Fewer than 2 foreground features vary and differ from one another. Check the values."
        )
    if len(copies := features[(first >= 0) & (first != everything)]):
        warn(
            "Foreground features that are perfectly correlated with another cannot be told from "
            f"it, and share its relations: {listing(copies)}."
        )
    return searched, np.where(first < 0, -1, np.searchsorted(searched, first))


def _check_background(screened: Screen, causes: Selection, options: Options) -> None:
    if screened.n_constant == causes.matrix.shape[1]:
        raise InputError(
            "Every background feature is constant, missing or fixed by the covariates, so "
            "nothing can orient the foreground. Check the values, and adjust=."
        )
    if screened.n_constant and not options.robust:
        warn(
            f"Found {counted(screened.n_constant, 'constant background feature')}. In "
            'mode="published" these count in the prescreen, and so can change the result.'
        )


def _warn_about_search(found: discovery.Discovery, features: pd.Index, options: Options) -> None:
    search = found.search
    if (n_pairs := int(found.confounded.sum()) // 2) >= discovery.LEAST_CONFOUNDED:
        worst = np.argsort(-found.confounded.sum(axis=0), kind="stable")
        involved = features[worst[: found.confounded.any(axis=0).sum()]]
        response = (
            f"Claims on {counted(int(search.wary.sum()), 'feature')} therefore needed stronger "
            "evidence, but some may still be false."
            if search.wary.any()
            else "Many claims may be false."
        )
        warn(
            f"{n_pairs:,} pairs are dependent though neither feature seems to cause the other "
            f"(among {listing(involved)}), a sign of hidden common causes or nonlinear effects. "
            f"{response} Adjust for batches, ancestry or cell composition if you can (adjust=)."
        )
    if found.has_gaps and not options.robust:
        warn(
            'With missing values mode="published" overstates significance and makes false '
            'claims. mode="robust" tests on complete samples.'
        )
    if not search.converged:
        warn(
            f"The search had not settled after {counted(search.n_sweeps, 'sweep')}, so some "
            "verdicts may depend on where it stopped. Try a larger max_iter."
        )
