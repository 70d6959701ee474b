"""What `caft` and `caft_test` do once they have their samples."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from omistat_containers.errors import warn
from omistat_containers.hypothesis import build_hypothesis, contrast_columns
from omistat_containers.run_writer import write_run
from omistat_containers.runs import Run
from omistat_containers.selection import Container, Selection
from omistat_methods.caft.results import wording
from omistat_methods.caft.tool import variables as v
from omistat_methods.caft.tool.default import default_variables
from omistat_methods.caft.tool.inputs import UntestableError, model_design, without_small_levels
from omistat_methods.caft.tool.options import CaftModel, CaftQuestion, PublishedOptions
from omistat_methods.caft.tool.published import GehanStudy, published_variables
from omistat_methods.common.contrasts import SE
from omistat_methods.common.pooling.cohorts import CohortPart
from omistat_methods.common.pooling.run import CohortEstimate
from omistat_methods.common.tasks import Runner


def store_test(
    selection: Selection,
    model: CaftModel,
    question: CaftQuestion,
    options: PublishedOptions,
    runner: Runner,
    *,
    key: str | None,
    copy: bool,
    fit: Run | None = None,
    params: Mapping[str, Any] | None = None,
) -> Container | None:
    """Test in the model's mode, and store the run."""
    if model.mode == "published":
        design = model_design(selection, model, contrast_columns(question.contrast))
        hypothesis = build_hypothesis(design, question.test, question.contrast)
        study = GehanStudy.read(selection, design, model)
        variables, tested = published_variables(study, hypothesis, question, options, runner, fit)
    else:
        selection, design = without_small_levels(selection, model, question)
        hypothesis, tested = build_hypothesis(design, question.test, question.contrast), None
        variables = default_variables(selection, design, hypothesis, model, question, runner)
    return write_run(
        selection,
        variables,
        method="caft",
        question=hypothesis.question,
        key=key,
        copy=copy,
        params=params,
        tested=tested,
        findings=wording.findings,
        procedure=wording.procedure,
    )


def cohort_estimate(
    model: CaftModel, question: CaftQuestion, adjust: list[str], runner: Runner, part: CohortPart
) -> CohortEstimate:
    """One cohort's effects, or none if it is too small."""
    constant = set(adjust) - set(part.adjust)
    variables = [name for name in model.variables if name not in constant]
    model = replace(model, variables=variables, reference=part.reference)
    try:
        selection, design = without_small_levels(part.selection, model, question)
        hypothesis = build_hypothesis(design, question.test, question.contrast)
        found = default_variables(selection, design, hypothesis, model, question, runner)
    except UntestableError as error:
        warn(f"{error.message.cause} It takes no part in the pooling.")
        unknown = np.full(len(part.selection.features), np.nan)
        return CohortEstimate(unknown, unknown, [])
    return CohortEstimate(found[v.LOG2FC], found[SE], hypothesis.labels)
