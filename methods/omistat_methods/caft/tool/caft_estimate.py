"""`tl.caft_estimate`."""

from omistat_containers.design import Reference
from omistat_containers.run_writer import write_run
from omistat_containers.selection import Columns, Container, Mask, Missing, as_columns
from omistat_methods.caft.results import wording
from omistat_methods.caft.tool.caft import caft
from omistat_methods.caft.tool.default import default_fit_variables
from omistat_methods.caft.tool.inputs import model_design, select_samples
from omistat_methods.caft.tool.options import CaftModel
from omistat_methods.caft.tool.published import GehanStudy, published_fit_variables
from omistat_methods.common.docstrings import parameters_of
from omistat_methods.common.public import Mode, only_in, tool
from omistat_methods.common.tasks import AnyExecutor, Runner


@tool
@only_in("published", ["regularize"])
@parameters_of(caft)
def caft_estimate(
    data: Container,
    covariates: Columns = None,
    *,
    reference: Reference = None,
    formula: str | None = None,
    library_size: str | None = None,
    min_prevalence: float = 0.05,
    regularize: bool = True,
    mode: Mode = "robust",
    mod: str | None = None,
    layer: str | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    missing: Missing = "raise",
    key_added: str | None = None,
    copy: bool = False,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Fit CAFT's model once, for :func:`caft_test` to test many hypotheses on.

    Parameters
    ----------
    covariates
        All the metadata (`obs`) columns of the model.

    Returns
    -------
    None, or a copy if `copy`. `varm[key]` gets `status` and `n_present`, and
    `varm[key + "__coef"]` the coefficients β, which act on −log10 abundance.
    """
    columns = as_columns(covariates)
    model = CaftModel(columns, reference, formula, library_size, min_prevalence, regularize, mode)
    runner = Runner(n_jobs, executor)
    selection = select_samples(
        data, model, mod=mod, layer=layer, mask_obs=mask_obs, mask_var=mask_var, missing=missing
    )
    design = model_design(selection, model, [])
    if mode == "published":
        study = GehanStudy.read(selection, design, model)
        variables, fitted = published_fit_variables(study, runner)
    else:
        variables, fitted = default_fit_variables(selection, design, model, runner), None
    return write_run(
        selection,
        variables,
        method="caft_estimate",
        question=", ".join(term.name for term in design.terms),
        key=key_added,
        copy=copy,
        tested=fitted,
        findings=wording.fit_findings,
        procedure=wording.model_text,
    )
