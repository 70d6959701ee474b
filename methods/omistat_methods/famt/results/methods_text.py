"""What FAMT runs did, as a paper's methods section would say it."""

from omistat_containers.errors import counted
from omistat_containers.runs import Run
from omistat_methods.common.pooling.results import pooled_procedure
from omistat_methods.common.pooling.variables import is_pooled
from omistat_methods.famt.results.wording import cohort_scales
from omistat_methods.famt.testing.reported import Reading
from omistat_methods.famt.tool import variables as v
from omistat_methods.preprocessing.scale import scale_sentence

CITATION = (
    "Friguet C, Kloareg M, Causeur D (2009). A factor model approach to multiple testing under "
    "dependence. Journal of the American Statistical Association 104:1406-1415."
)
_OWN = (
    "omistat's own, unreviewed variant of factor analysis for multiple testing, which takes the "
    "factor model from Friguet et al. (2009) but not their test"
)
_ALLOWED = "F tests allowed for the error of the estimated factors."
_OVERLAPPED = "The factors overlapped the tested variable, so "
_READINGS = {
    Reading.ADJUSTED: _ALLOWED,
    Reading.RESCALED: _ALLOWED,
    Reading.RAW: "The factors could not be separated from the effect of the tested variable, so "
    "the F tests without factors were reported.",
    Reading.CONFIRMED: f"{_OVERLAPPED}factor-adjusted discoveries also had to pass the test "
    "without factors, in the same direction. Where they followed the factors' loadings, the "
    "confirmation was stricter.",
    Reading.BOTH: f"{_OVERLAPPED}the larger of the p-values with and without factors was "
    "reported, or 1 if the two effects were opposed.",
}


def procedure(run: Run) -> str:
    """What a run did."""
    rate = (
        f"The false discovery rate was set to {run.params['fdr']:g} by the Benjamini-Hochberg "
        "procedure"
    )
    opening = f"Each feature was tested in a linear model ({run.question}) by "
    if is_pooled(run):
        return f"{opening}{_OWN}. {cohort_scales(run)} {pooled_procedure(run)} {rate}."
    if (pi0 := run[v.PI0_USED]) < 1:
        rate += f", assuming a share {pi0:.3g} of null features"
    if run.params["mode"] == "published":
        return f"{opening}factor analysis for multiple testing. {_published_fit(run)} {rate}."
    return " ".join([f"{opening}{_OWN}.", *_preparation(run), *_robust_fit(run), f"{rate}."])


def removal_procedure(run: Run) -> str:
    """What a run of `remove_factors` did."""
    return (
        f"{scale_sentence(v.scale_of(run))} Each sample's scores on "
        f"{counted(run[v.N_FACTORS], 'previously fitted factor')} were estimated by weighted least "
        "squares on null features, and their contribution subtracted."
    )


def _model(run: Run, criterion: str) -> str:
    chosen = f", chosen by {criterion}," * (run.params["n_factors"] is None)
    return f"A model with {counted(run[v.N_FACTORS], 'hidden factor')}{chosen} was fitted"


def _published_fit(run: Run) -> str:
    return (
        f"{_model(run, 'the variance inflation criterion')} by EM in two passes, as in the R "
        "package FAMT 2.6, and the adjusted data were tested by F tests."
    )


def _preparation(run: Run) -> list[str]:
    scale = v.scale_of(run)
    sentences = [scale_sentence(scale)]
    if run.schema == 1:
        return sentences
    if run[v.MERGED_SUBJECTS]:
        merged = "summed" if scale == "counts" else "averaged"
        sentences.append(f"The samples of each of the {run[v.N_SUBJECTS]} subjects were {merged}.")
    elif run[v.N_SUBJECTS]:
        sentences.append(f"Each of the {run[v.N_SUBJECTS]} subjects had its own intercept.")
    if scale == "counts":
        sentences.append(
            "Features with too few reads were left out, and each log count was weighted by a "
            "mean-variance trend (Law et al. 2014)."
        )
    if run[v.CENTRED]:
        sentences.append("A change common to most features was subtracted as composition bias.")
    if run[v.HAS_GAPS]:
        sentences.append("Missing values were left out of a feature's fit, not imputed.")
    if run[v.HAS_GAPS] and scale == "log" and len(run[v.TESTED_COLUMN]):
        sentences.append(
            "Any feature with zeros was tested both without them and with them at half its "
            "smallest value, and the smaller p-value was corrected for the choice."
        )
    return sentences


def _robust_fit(run: Run) -> list[str]:
    across = "features" if run.params["control_genes"] is None else "control features"
    reading = Reading(run[v.REPORTED_TEST])
    sentences = [
        f"{_model(run, 'an eigenvalue threshold')} to the residuals by principal components.",
        "The factors' association with the tested variable was estimated by robust regression "
        f"across {across} (Wang et al. 2017), and variances were moderated (Smyth 2004).",
        _READINGS[reading],
    ]
    if reading is Reading.RAW and run.params["overlap"] == "biology":
        sentences[-1] = (
            f"{_OVERLAPPED}they were assumed to be part of its effect, and the F tests without "
            "factors were reported."
        )
    if run[v.INFLATION] > 1 and reading not in (Reading.RAW, Reading.ADJUSTED):
        sentences.append(
            f"The factor-adjusted statistics were divided by {run[v.INFLATION]:.2f}, the inflation "
            "of their median by a confounder that could not be removed."
        )
    if size := run.params.get("min_effect"):
        sentences.append(f"Effects were tested for exceeding {size:g} (McCarthy and Smyth 2009).")
    return sentences
