"""What FAMT runs found, in words."""

from collections import Counter

import numpy as np
import pandas as pd

from omistat_containers.arrays import Bools
from omistat_containers.errors import counted
from omistat_containers.messages import Argument, Sentence
from omistat_containers.runs import Run
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.contrasts import contrast_findings
from omistat_methods.common.feature_tests import PI0, SIGNIFICANT, STATUS, is_significant
from omistat_methods.common.pooling.results import pooled_findings
from omistat_methods.common.pooling.variables import is_pooled
from omistat_methods.famt.testing.reported import CLEAR, Reading
from omistat_methods.famt.tool import variables as v
from omistat_methods.famt.tool.variables import FamtStatus
from omistat_methods.preprocessing.scale import scale_sentence

_MANY = 10  # differences that the factors explain, from which the first line counts them
_UNTESTED = {
    "too few reads": [FamtStatus.TOO_FEW_COUNTS],
    "too few values": [FamtStatus.TOO_FEW_VALUES],
    "lack of variation": [FamtStatus.CONSTANT, FamtStatus.NO_RESIDUAL_VARIATION],
}


def findings(run: Run) -> list[Sentence]:
    """What a run found."""
    if is_pooled(run):
        return [*pooled_findings(run), cohort_scales(run)]
    status = run[STATUS]
    tested = status == FamtStatus.TESTED.value
    statuses = Counter(status[~tested].tolist())
    opening, *reading = _discoveries(run, int(tested.sum()))
    lines = [opening, *contrast_findings(run), *reading, *_absent(run), _factors(run)]
    if run.params["mode"] == "robust":
        lines.append(scale_sentence(v.scale_of(run)))
    elif run[v.N_FACTORS]:
        lines.append("Published mode exceeds the stated false discovery rate in small studies.")
    counts = {why: sum(statuses[name] for name in names) for why, names in _UNTESTED.items()}
    if untested := [f"{counted(n, 'feature')} for {why}" for why, n in counts.items() if n]:
        lines.append(f"Not tested: {', '.join(untested)}.")
    return lines


def _discoveries(run: Run, n_tested: int) -> list[Sentence]:
    fdr, reading, found = run.params["fdr"], run[v.REPORTED_TEST], run[SIGNIFICANT]
    raw, adjusted = (is_significant(run[test.qvalue], fdr) for test in (v.RAW, v.FACTOR_ADJUSTED))
    tested = counted(n_tested, "feature")
    beyond = f", by more than {size:g}" if (size := run.params.get("min_effect")) else ""
    rate = f"at a false discovery rate of {fdr:g} ({run.question}{beyond})"
    opening = f"{found.sum():,} of {tested} significant {rate}."
    counts = (
        f"Significant with and without the factors: {np.sum(raw & adjusted):,}; only with them "
        f"removed: {np.sum(adjusted & ~raw):,}; only with them left in: "
        f"{np.sum(raw & ~adjusted):,}."
    )
    if reading == Reading.RAW:
        why = (
            "As asked, the hidden factors are read as biology"
            if run.params["overlap"] == "biology"
            else "Most features change, so the hidden factors cannot be told from the effect"
        )
        counts = f"{why}, and the test without them is reported."
    explained = raw.sum() >= 2 * found.sum() + _MANY and run.params["mode"] == "robust"
    if reading == Reading.RAW or not (explained or _overlaps(run)):
        return [opening, counts] if _has_factors(run) else [opening]
    differ = "differs" if raw.sum() == 1 else "differ"
    opening = f"{raw.sum():,} of {tested} {differ} {rate}{_unexplained(raw, found)}."
    if run.params["overlap"] == "confounding" or run.params["control_genes"] is not None:
        return [opening, "As asked, the factors are read as confounders, and removed."]
    if not _overlaps(run):
        chance = (
            "The factors' overlap with the tested variable could be chance "
            f"(p = {run[v.ASSOCIATION_PVALUE]:.2g}). The column qvalue_raw leaves them in."
        )
        return [opening, chance]
    return [opening, *_choices(run, int(raw.sum()), int(adjusted.sum()))]


def _unexplained(raw: Bools, found: Bools) -> str:
    """How the features that differ come to be those called significant."""
    n_raw, kept, masked = int(raw.sum()), int(np.sum(raw & found)), int(np.sum(found & ~raw))
    some = f"{kept:,}" if kept else "all"
    these = "this difference" if n_raw == 1 else f"{some} of these differences"
    clauses = [f"{'cannot' if kept else 'could'} explain {these}"] * bool(n_raw)
    if masked:
        clauses.append(
            f"mask {masked:,} more" if n_raw else f"mask {counted(masked, 'difference')}"
        )
    if not clauses:
        return ", and 0 are significant with the hidden factors removed"
    called = f"{kept + masked:,} {'is' if kept + masked == 1 else 'are'} called significant"
    return f"; hidden factors {' and '.join(clauses)}, so {called}"


def cohort_scales(run: Run) -> str:
    """What was done to the values of a pooled run."""
    scales = [scale_sentence(name) for name in dict.fromkeys(run[v.COHORT_SCALE])]
    return "Scales differed by cohort. " * (len(scales) > 1) + " ".join(scales)


def _has_factors(run: Run) -> bool:
    return run[v.N_FACTORS] > 0


def _overlaps(run: Run) -> bool:
    """Whether hidden factors may be hiding real differences."""
    if run.params["mode"] != "robust":
        return False
    return run[v.AMBIGUOUS] or run[v.INFLATION] > 1 or run[v.ASSOCIATION_PVALUE] < CLEAR


def _choices(run: Run, n_raw: int, n_adjusted: int) -> list[Sentence]:
    """How the user can say what the data cannot."""
    recorded = [name for name in run[v.MODEL_COLUMN] if name not in run[v.TESTED_COLUMN]]
    held = (
        f" The differences hold with {', '.join(recorded)} allowed for, so a confounder would have "
        "to be something else."
    )
    lines: list[Sentence] = [
        "The hidden factors overlap the tested variable, and the data cannot tell whether they "
        "are confounders or part of the effect." + held * bool(recorded and n_raw),
        (
            "If the design is randomised, or broad differences are what you study (tumour against "
            "normal), ",
            Argument("overlap", "biology"),
            f" gives {n_raw:,}.",
        ),
    ]
    if run[v.REPORTED_TEST] == Reading.BOTH:
        lines.insert(1, "Each feature was given the larger of its two p-values.")
    if run[v.REPORTED_TEST] != Reading.ADJUSTED:
        confounding = Argument("overlap", "confounding")
        batch = "If the groups may differ in batch or handling, "
        lines.append((batch, confounding, f" gives {n_adjusted:,}."))
    return [*lines, ("Known null features (", Argument("control_genes"), ") settle it.")]


def _absent(run: Run) -> list[str]:
    """Features that are seen in one group and missing throughout another."""
    if v.ABSENT_FROM not in run:
        return []
    groups = pd.Series(run[v.ABSENT_FROM]).replace("", None)
    if not len(places := np.flatnonzero(groups.notna())):
        return []
    tally = "; ".join(f"{n:,} from {name}" for name, n in groups.value_counts()[:4].items())
    named = ", ".join(feature_labels(run.adata, places[:3], run.label))
    untested = np.sum(run[STATUS][places] != FamtStatus.TESTED)
    return [
        f"Seen in one group but absent from another: {counted(len(places), 'feature')} ({tally}), "
        f"such as {named}. See the column absent_from."
        + f" No p-value can be given for {untested:,} of them."
        * bool(untested)
    ]


def _factors(run: Run) -> str:
    null_share = f"Estimated share of null features: {run[PI0]:.2f}."
    if not _has_factors(run):
        return f"No hidden factors were removed. {null_share}"
    r2 = run[v.R2_WITH_TEST]
    shown = ", ".join(f"{value:.2f}" for value in r2[:12]) + (", …" if len(r2) > 12 else "")
    return (
        f"{counted(run[v.N_FACTORS], 'hidden factor')}, with {run[v.VARIANCE_SHARE].sum():.0%} of "
        f"the residual variance; R² with the tested variable: {shown}. {null_share}"
    )


def removal_findings(run: Run) -> list[Sentence]:
    """What a run of `remove_factors` did."""
    return [
        f"Removed {counted(run[v.N_FACTORS], 'hidden factor')} ({run.question}). "
        f"The adjusted data are in the layer {run.key!r}.",
        scale_sentence(v.scale_of(run)),
    ]
