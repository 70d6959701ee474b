"""`tl.famt` with `cohort`: each cohort has its own fit and factors, and the effects are pooled."""

from dataclasses import replace

import numpy as np

from omistat_containers.arrays import Floats
from omistat_containers.errors import warn
from omistat_containers.selection import Container, Selection
from omistat_methods.common.pooling.cohorts import CohortPart
from omistat_methods.common.pooling.random_effects import normal_se
from omistat_methods.common.pooling.run import CohortEstimate, write_pooled
from omistat_methods.common.tasks import Runner
from omistat_methods.famt.results import methods_text, wording
from omistat_methods.famt.testing.reported import Reported
from omistat_methods.famt.tool import variables as v
from omistat_methods.famt.tool.analysis import analyse_robust
from omistat_methods.famt.tool.inputs import read_inputs
from omistat_methods.famt.tool.options import FamtOptions
from omistat_methods.famt.tool.question import ModelTerms, build_question
from omistat_methods.preprocessing.scale import ScaleName, choose_scale


def pool_cohorts(
    selection: Selection,
    cohort: str,
    terms: ModelTerms,
    scale: ScaleName | None,
    options: FamtOptions,
    runner: Runner,
    *,
    key: str | None,
    copy: bool,
) -> Container | None:
    """Fit, pool and store. Each cohort's scale is recognised apart, as platforms may differ."""
    scales: list[str] = []

    def estimate(part: CohortPart) -> CohortEstimate:
        own = replace(terms, adjust=part.adjust, reference=part.reference)
        question = build_question(part.selection.obs, own)
        inputs = read_inputs(part.selection, question, choose_scale(part.selection, scale), runner)
        if scales and (scales[0] == "as_is") != (inputs.scale.name == "as_is"):
            warn(
                "Some cohorts hold raw values, which were analysed as log2, and others were taken "
                "as given. Pooling assumes that those are log2 too."
            )
        scales.append(inputs.scale.name)
        effect, se = np.full((2, len(inputs.candidates)), np.nan)
        # Choosing the stronger of two tests in every cohort would bias the pooled effect.
        reported = analyse_robust(inputs, options, test_zeros=False).reported
        effect[inputs.candidates], se[inputs.candidates] = _effect_and_se(reported)
        return CohortEstimate(effect, se, question.labels[: question.n_main])

    return write_pooled(
        selection,
        cohort,
        estimate,
        test=terms.test,
        adjust=terms.adjust,
        reference=terms.reference,
        contrast=terms.contrast,
        fdr=options.fdr,
        effect_name=v.REPORTED.effect.name,
        axis_label="Effect",
        method="famt",
        key=key,
        copy=copy,
        more={v.COHORT_SCALE: scales},
        findings=wording.findings,
        procedure=methods_text.procedure,
    )


def _effect_and_se(reported: Reported) -> tuple[Floats, Floats]:
    """Where the factors overlap the variable, the error grows as the limit nearest 0 recedes."""
    test, (lower, upper) = reported.test, reported.limits
    reach = np.where(test.effect > 0, test.effect - lower, upper - test.effect)
    se = test.se * reach / (test.limits()[1] - test.effect)
    return test.effect[:, 0], normal_se(test.effect[:, 0], se[:, 0], test.df)
