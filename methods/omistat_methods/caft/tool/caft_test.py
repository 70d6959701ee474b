"""`tl.caft_test`."""

from collections.abc import Sequence

from omistat_containers.hypothesis import Contrast
from omistat_containers.runs import read_run
from omistat_containers.selection import Columns, Container, as_columns
from omistat_methods.caft.gehan.score_test import Score
from omistat_methods.caft.tool.caft import caft
from omistat_methods.caft.tool.inputs import select_samples
from omistat_methods.caft.tool.options import CaftModel, CaftQuestion, PublishedOptions
from omistat_methods.caft.tool.running import store_test
from omistat_methods.common.docstrings import parameters_of
from omistat_methods.common.multiple_testing import Correction
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Rng, Runner

_MODEL_ARGUMENTS = ("reference", "formula", "library_size", "min_prevalence", "regularize", "mode")


@tool
@parameters_of(caft)
def caft_test(
    data: Container,
    test: Columns = None,
    *,
    contrast: Contrast = None,
    null: float | Sequence[float] | None = None,
    subject: str | None = None,
    fdr: float = 0.05,
    correction: Correction = "bh",
    score: Score = "rank",
    intervals: bool = False,
    n_boot: int = 0,
    keep_replicates: bool = False,
    residuals: bool = False,
    key: str | None = None,
    mod: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    rng: Rng = 0,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Test a hypothesis on the fit of :func:`caft_estimate`, adjusting for its other covariates.

    The results equal :func:`caft`'s. Only the published mode saves time by it: the default thins
    the samples afresh for each hypothesis.

    Parameters
    ----------
    key
        The key of the fit. Needed only to choose among several.
    key_added
        The key to store the test under; "caft" by default.

    Returns
    -------
    None, or a copy if `copy`. The slots are those of :func:`caft`.

    Examples
    --------
    >>> import omistat as om
    >>> adata = om.sim.microbiome(n_samples=60, n_taxa=40).om.caft_estimate(["group", "sex"])
    >>> om.tl.caft_test(adata, "group", key_added="by_group")
    >>> om.tl.caft_test(adata, "sex", key_added="by_sex")
    >>> list(om.get.runs(adata)["key"])
    ['by_group', 'by_sex', 'caft_estimate']
    """
    fit = read_run(data, key, mod=mod, methods=["caft_estimate"])
    arguments = {name: fit.params[name] for name in _MODEL_ARGUMENTS}
    model = CaftModel(as_columns(fit.params["covariates"]), **arguments)
    question = CaftQuestion(as_columns(test), contrast, null, subject, fdr, correction)
    options = PublishedOptions(score, intervals, n_boot, keep_replicates, residuals, rng)
    options.check(model.mode, question)
    runner = Runner(n_jobs, executor)
    selection = select_samples(
        data,
        model,
        subject,
        mod=fit.mod,
        layer=fit.params["layer"],
        mask_obs=list(fit.samples[fit.samples.isin(fit.adata.obs_names)]),
        mask_var=fit.adata.var_names.isin(fit.features),
    )
    params = arguments | {"layer": selection.layer}
    return store_test(
        selection,
        model,
        question,
        options,
        runner,
        key=key_added,
        copy=copy,
        fit=fit,
        params=params,
    )
