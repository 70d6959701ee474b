"""`tl.survbal`."""

from typing import Any, get_args

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.design import Reference
from omistat_containers.errors import InputError, check_choice, check_number, listing, warn
from omistat_containers.outcome import COMPETING
from omistat_containers.run_writer import write_run
from omistat_containers.runs import FEATURE, SAMPLE
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns
from omistat_methods.common.public import tool
from omistat_methods.common.shuffling import MOST_REPLICATES
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner, seeds
from omistat_methods.community.sources import DEFAULT_KERNELS, Kernels, kernel_sources
from omistat_methods.preprocessing.zeros import Zeros
from omistat_methods.survbal import resampling
from omistat_methods.survbal.curves import Predictor
from omistat_methods.survbal.procedure import Path, Procedure, SizeRule, cv_summary
from omistat_methods.survbal.regression import (
    HAZARD_MODELS,
    LOG_TIME_MODELS,
    Model,
    Regression,
    wald_pvalue,
)
from omistat_methods.survbal.results.stored_model import model_variables, outcome_variables
from omistat_methods.survbal.step import Step
from omistat_methods.survbal.tool.cohort import Cohort, outcome_words, prepare
from omistat_methods.survbal.tool.community import community_variables

_MOST_TAXA = 5_000
_MOST_SAMPLES_FOR_COMMUNITY = 3_000
_COMMUNITY_PERMUTATIONS = 999
_DEFAULT_FOLDS = 5
_UNBOUNDED_SE = 50  # for a covariate's effect across its range


@tool
def survbal(
    data: Container,
    time: str,
    event: str,
    *,
    event_value: str | int | None = None,
    censor_value: str | int | None = None,
    model: Model = "cox",
    adjust: Columns = None,
    reference: Reference = None,
    formula: str | None = None,
    strata: Columns = None,
    entry: str | None = None,
    zeros: Zeros = "gbm",
    min_prevalence: float = 0.1,
    min_abundance: float = 0.0,
    stopping_pvalue: float = 0.15,
    selection: SizeRule = "min_decrement",
    selection_threshold: float = 0.15,
    max_size: int | None = None,
    sequential_test: bool = False,
    sequential_alpha: float = 0.25,
    n_permutations: int = 999,
    early_stop: bool = True,
    cv: int = 5,
    n_subsamples: int = 0,
    community_test: bool = True,
    kernels: Kernels = DEFAULT_KERNELS,
    alpha: float = 0.05,
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    missing: Missing = "raise",
    key_added: str | None = None,
    copy: bool = False,
    rng: Rng = 0,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Find the balance of taxa most associated with a time to event, and test it (SurvBal).

    A balance is the mean log abundance of one set of taxa minus that of another. A search finds
    an impressive one even in noise, so `pvalue` and `cindex` come from repeating the whole search
    on permuted and on held-out data.

    Parameters
    ----------
    time
        The `obs` column of follow-up times.
    event
        The `obs` column that says how follow-up ended.
    event_value
        The value of `event` that is the event. Needed unless the column is 0/1 or boolean.
    censor_value
        The value that means censored; any others are then competing events. By default 0 or
        "censored" if present, and otherwise everything but the event.
    model
        `"cox"` (Efron's ties; cause-specific if events compete), `"fine_gray"`, or the
        distribution of an accelerated failure time model.
    strata
        Columns whose groups each get their own baseline hazard (Cox and Fine-Gray).
    entry
        The column of times at which samples came under observation (Cox).
    zeros
        The zero replacement, as in `om.pp.replace_zeros`.
    min_prevalence
        Keep taxa present in at least this share of the samples.
    min_abundance
        Keep taxa with at least this mean relative abundance.
    stopping_pvalue
        Stop adding taxa once the Wald p-value reaches this.
    selection
        The size rule. `"min_decrement"` stops before the first taxon that lowers the Wald p-value
        by less than `selection_threshold`. `"min_pvalue"` takes the lowest on the whole path.
        `"cv"` takes the smallest size, possibly 0, within a standard error of the best
        cross-validated likelihood.
    selection_threshold
        The relative fall in the p-value that `"min_decrement"` asks of each taxon.
    max_size
        The most taxa in a balance.
    sequential_test
        Also stop when a taxon does not change the fit significantly: by Fine's test, or for
        parametric models by a bootstrap interval of the difference in AIC.
    sequential_alpha
        The level of that test.
    n_permutations
        Permutations of the whole search; 0 turns the test off.
    early_stop
        End the permutations once 100 of them, and a tenth of those planned, beat the data. The
        p-value stays valid, and is then above 0.1.
    cv
        Folds for the C-index; 0 turns it off.
    n_subsamples
        Half-samples on which to count how often each taxon is selected.
    community_test
        Also run MiRKAT-S, as `om.tl.mirkats` does.
    kernels
        Its distances, as in `om.tl.mirkats`.
    alpha
        The balance is significant if `pvalue` is at most this.

    Returns
    -------
    None, or a copy if `copy`. The run is stored in:

    `varm[key]`
        `side`, `risk`, `step` and `status`: see `om.get.survbal_df`.
    `obsm[key]`
        `balance`, the outcome, and with `cv` each sample's `fold` and `heldout_score`.
    `uns[key]`
        `coef`, `pvalue` (whole search), `significant`, `cindex` (cross-validated, of the balance
        alone), `cindex_model` (with covariates), `cindex_covariates`, `community_pvalue` and
        `n_events`. `pvalue_post_selection` and `cindex_apparent` ignore the search, and are far
        too optimistic. Whatever was turned off is NaN.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.survival(120, 20, effect=1.2)
    >>> om.tl.survbal(adata, "time", "event", adjust=["age"], n_permutations=99)
    >>> adata.uns["survbal"]["pvalue"]
    0.01
    """
    _check_model(model, strata, entry)
    check_choice("selection", selection, get_args(SizeRule))
    check_number("stopping_pvalue", stopping_pvalue, 0, 1)
    check_number("selection_threshold", selection_threshold, 0, 1)
    check_number("sequential_alpha", sequential_alpha, 0, 1, exclusive=True)
    check_number("alpha", alpha, 0, 1, exclusive=True)
    check_number("n_permutations", n_permutations, 0, MOST_REPLICATES, whole=True)
    check_number("n_subsamples", n_subsamples, 0, MOST_REPLICATES, whole=True)
    check_number("cv", cv, 0, whole=True)
    check_choice("sequential_test", sequential_test, (False, True))
    check_choice("early_stop", early_stop, (False, True))
    check_choice("community_test", community_test, (False, True))
    if max_size is not None:
        check_number("max_size", max_size, 2, whole=True)
    runner, sources = Runner(n_jobs, executor), kernel_sources(kernels)
    search_seed, *others = seeds(rng, 5)
    community_rng, permutation_rng, fold_rng, half_rng = map(np.random.default_rng, others)
    cohort = prepare(
        data,
        time,
        event,
        event_value=event_value,
        censor_value=censor_value,
        entry=entry,
        strata=strata,
        competing=model == "fine_gray",
        adjust=adjust,
        reference=reference,
        formula=formula,
        zeros=zeros,
        min_prevalence=min_prevalence,
        min_abundance=min_abundance,
        mod=mod,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        missing=missing,
    )
    _check_cohort(cohort, model, cv)
    if 0 < n_permutations < 1 / alpha - 1:
        warn(f"With n_permutations={n_permutations}, the p-value cannot reach alpha={alpha}.")

    unknown = ("pvalue", "cindex", "cindex_model", "cindex_covariates", "community_pvalue")
    variables: dict[str, Any] = dict.fromkeys(unknown, np.nan)
    if community_test and len(cohort.outcome) > _MOST_SAMPLES_FOR_COMMUNITY:
        warn(
            f"The community test was left out, as it takes minutes beyond "
            f"{_MOST_SAMPLES_FOR_COMMUNITY:,} samples. om.tl.mirkats runs it."
        )
    elif community_test:
        count = max(n_permutations, _COMMUNITY_PERMUTATIONS)
        variables |= community_variables(cohort, sources, count, community_rng, runner)

    regression, logs = Regression(model, cohort.outcome, cohort.design.matrix), cohort.logs
    procedure = Procedure(
        regression,
        stopping_pvalue,
        selection,
        selection_threshold,
        sequential_alpha if sequential_test else None,
        max_size or _MOST_TAXA,
        cv or _DEFAULT_FOLDS,
        search_seed,
    )
    path = procedure.run(logs, runner)
    if not path.search.n_steps:
        raise InputError(
            "No pair of taxa can be fitted: every log-ratio is constant, explained by the "
            "covariates, or orders the events perfectly. Use more samples or taxa."
        )
    coding = {"has_formula": formula is not None, "strata_columns": as_columns(strata)}
    variables |= _fit_variables(cohort, regression, path.chosen, coding)
    variables |= _path_variables(cohort, regression, path)
    if n_permutations:
        test = resampling.permutation_test(
            procedure, logs, n_permutations, early_stop, permutation_rng, runner
        )
        variables["pvalue"], variables["statistic"] = test.pvalue, test.observed
        variables["null_statistic"] = ("permutation", test.null)
    variables["significant"] = variables["pvalue"] <= alpha
    if cv:
        validation = resampling.cross_validate(procedure, logs, fold_rng, runner)
        variables |= {name: getattr(validation, name) for name in unknown if "cindex" in name}
        if np.isnan(validation.cindex):
            warn("No fold has two samples to compare, so there is no C-index. Use fewer folds.")
        variables["fold"] = (SAMPLE, cohort.by_sample(validation.fold + 1))
        variables["heldout_score"] = (SAMPLE, cohort.by_sample(validation.score))
    if n_subsamples:
        shares = resampling.selection_frequencies(procedure, logs, n_subsamples, half_rng, runner)
        for name, share in zip(("frequency_higher", "frequency_lower"), shares, strict=True):
            variables[name] = (FEATURE, cohort.by_feature(share, np.nan))
    question = f"balance for {outcome_words(time, event, event_value, cohort.design)}"
    return write_run(
        cohort.selection, variables, method="survbal", question=question, key=key_added, copy=copy
    )


def _check_model(model: str, strata: Columns, entry: str | None) -> None:
    check_choice("model", model, get_args(Model))
    if as_columns(strata) and model not in HAZARD_MODELS:
        raise InputError(
            f'strata= needs model="cox" or "fine_gray". Under {model!r}, use adjust= instead.'
        )
    if entry is not None and model != "cox":
        raise InputError(f'Delayed entry (entry=) needs model="cox", not {model!r}.')


def _check_cohort(cohort: Cohort, model: str, cv: int) -> None:
    outcome = cohort.outcome
    if len(cohort.columns) > _MOST_TAXA:
        raise InputError(
            f"{len(cohort.columns):,} taxa pass the filters; the limit is {_MOST_TAXA:,}. "
            "Raise min_prevalence or min_abundance, or use om.pp.agglomerate."
        )
    if cv == 1 or cv > len(outcome) // 2:
        raise InputError(
            f"cv={cv} cannot split {len(outcome)} samples: there must be at least 2 folds, each "
            "of 2 or more samples. Choose another number, or 0."
        )
    if model in LOG_TIME_MODELS and not outcome.time.all():
        raise InputError(
            f"The {model} model needs times above zero, but they are zero for "
            f'{listing(cohort.samples[outcome.time == 0])}. Use model="cox", or correct them.'
        )
    if model == "fine_gray" and not (outcome.status == COMPETING).any():
        warn("There are no competing events, so Fine-Gray is a Cox model with Breslow's ties.")


def _fit_variables(
    cohort: Cohort, regression: Regression, step: Step, coding: dict[str, Any]
) -> dict[str, Any]:
    balance, outcome = step.balance(cohort.logs), cohort.outcome
    predictor = Predictor.of(regression, balance, step.theta)
    coef, se = predictor.coefs[0], np.sqrt(np.abs(np.diag(predictor.covariances[0])))
    _warn_of_unbounded(cohort, se / np.exp(coef[-1]) if regression.has_scale else se)
    risk_coef = resampling.risk_coefficients(regression, step.theta)
    risk = np.column_stack([balance, regression.covariates]) @ risk_coef
    direction = np.sign(step.side * risk_coef[0]).astype(int)
    entered = np.full(len(step.side), np.nan)
    entered[list(step.taxa)] = np.arange(1, len(step.taxa) + 1)
    estimate, z = (coef[0], coef[0] / se[0]) if step.taxa else (np.nan, np.nan)
    null_loglik = regression.loglik(np.zeros(len(outcome)), regression.null_theta)
    return {
        "side": (FEATURE, cohort.by_feature(step.side, 0)),
        "risk": (FEATURE, cohort.by_feature(np.array([None, "higher", "lower"])[direction], None)),
        "step": (FEATURE, cohort.by_feature(entered, np.nan)),
        "status": (FEATURE, cohort.status),
        "balance": (SAMPLE, cohort.by_sample(balance)),
        "covariates": ((SAMPLE, "covariate"), cohort.by_sample(regression.covariates)),
        "stratum_index": (SAMPLE, cohort.by_sample(outcome.stratum)),
        "depth": (SAMPLE, cohort.by_sample(cohort.counts.sum(axis=1))),
        **outcome_variables(outcome.take(np.argsort(cohort.rows))),
        "coef": estimate,
        "pvalue_post_selection": wald_pvalue(z),
        "cindex_apparent": resampling.concordance(regression.model, outcome, risk),
        "loglik": regression.loglik(balance - balance.mean(), step.theta),
        "loglik_covariates": null_loglik,
        "size": len(step.taxa),
        "taxon": ("taxon", cohort.taxa),
        "taxon_side": ("taxon", step.side),
        "taxon_total": ("taxon", cohort.prior.totals),
        "taxon_smallest": ("taxon", cohort.prior.smallest),
        **model_variables(predictor, cohort.design, outcome.strata, coding),
    }


def _warn_of_unbounded(cohort: Cohort, se: Floats) -> None:
    design = cohort.design
    across_range = se[1 : 1 + len(design.labels)] * np.ptp(design.matrix, axis=0)
    if (unbounded := across_range > _UNBOUNDED_SE).any():
        warn(
            f"The effect of {listing(np.array(design.labels)[unbounded])} has no finite estimate, "
            "as when a group has no events. The balance is still adjusted for it."
        )


def _path_variables(cohort: Cohort, regression: Regression, path: Path) -> dict[str, Any]:
    """A row per taxon in order of entry. The first two rows share the first step."""
    search = path.search
    steps = [search.step(number + 1) for number in range(search.n_steps)]
    last, rows = steps[-1], [0, *range(len(steps))]
    numbers = {
        "coef": [regression.coefficients(step.theta)[0][0] for step in steps],
        "z": [step.z for step in steps],
    }
    if any(search.comparisons):
        for name in ("statistic", "lower", "upper"):
            numbers[f"sequential_{name}"] = [getattr(c, name, np.nan) for c in search.comparisons]
    variables = {
        "path_taxon": ("path", cohort.taxa[list(last.taxa)]),
        "path_side": ("path", last.side[list(last.taxa)]),
        **{f"path_{name}": ("path", np.array(values)[rows]) for name, values in numbers.items()},
    }
    if path.cv_gains.size:
        gain, error = cv_summary(path.cv_gains)
        variables["cv_size"] = ("cv_size", np.append(0, np.arange(2, len(gain) + 1)))
        variables |= {"cv_gain": ("cv_size", gain), "cv_gain_se": ("cv_size", error)}
    return variables
