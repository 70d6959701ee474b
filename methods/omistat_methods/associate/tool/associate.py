"""`tl.associate`."""

import numpy as np
from mudata import MuData

from omistat_containers.design import build_design, design_columns
from omistat_containers.errors import InputError, check_size
from omistat_containers.messages import Argument, Function
from omistat_containers.run_writer import write_run
from omistat_containers.selection import (
    Columns,
    Container,
    Mask,
    Missing,
    align,
    as_columns,
    feature_mask,
    modality,
    select,
)
from omistat_methods.associate.results import wording
from omistat_methods.associate.screening.screen import screen_composition, screen_linear
from omistat_methods.associate.tool import variables as v
from omistat_methods.associate.tool.inputs import read_tables, subject_codes
from omistat_methods.associate.tool.options import PairOptions, Treatment
from omistat_methods.common.public import tool
from omistat_methods.common.tasks import AnyExecutor, Runner

_BYTES_PER_PAIR = 32


@tool
def associate(
    data: Container,
    first: str,
    second: str,
    *,
    adjust: Columns = None,
    formula: str | None = None,
    subject: str | None = None,
    fdr: float = 0.05,
    scale: Treatment | None = None,
    partner_scale: Treatment | None = None,
    min_prevalence: float = 0.05,
    min_detected: float = 0.1,
    max_pairs: int = 500_000,
    layer: str | None = None,
    partner_layer: str | None = None,
    mask_obs: Mask = None,
    mask_var: Mask = None,
    mask_partner: Mask = None,
    missing: Missing = "raise",
    key_added: str | None = None,
    copy: bool = False,
    n_jobs: int | None = None,
    executor: AnyExecutor = None,
) -> Container | None:
    """Test every feature of one modality against every feature of another.

    It uses the samples that have both. A table of taxa goes through CAFT's detection scores, and
    its partners are ranked. Two other tables go through a linear model, and may have gaps.

    Parameters
    ----------
    data
        A MuData.
    first, second
        The modalities. Those of the first are called features, and those of the second partners.
    subject
        The metadata column that names who was sampled, for repeated measures.
    fdr
        The false discovery rate, over all pairs.
    scale
        What the first table holds. By default it is recognised: a `"composition"` such as taxa,
        other `"counts"`, raw intensities to `"log"`, or values to take `"as_is"`.
    partner_scale
        The same for the second table.
    min_prevalence
        A taxon is tested if it is in more than this share of the samples.
    min_detected
        Any other feature is tested if it is neither zero nor missing in more than this share.
    max_pairs
        The most pairs to store, from the smallest p-values on. All count towards `fdr`.
    layer
        The layer of the first table to read instead of `X`.
    partner_layer
        The same for the second table.
    mask_partner
        Features of the second table to use, given like `mask_var`.

    Returns
    -------
    None, or a copy if `copy`. The run is stored in the first modality; `om.get.associate_df` has a
    row per pair.

    Examples
    --------
    >>> import omistat as om
    >>> mdata = om.sim.multiomics(100, 30, 20, n_links=3)
    >>> om.tl.associate(mdata, "taxa", "metabolites", adjust="age")
    >>> int(om.get.associate_df(mdata)["significant"].sum())
    3
    """
    options = PairOptions(fdr, min_prevalence, min_detected, max_pairs)
    runner, adjust = Runner(n_jobs, executor), as_columns(adjust)
    if not isinstance(data, MuData) or first == second:
        raise InputError(
            "This needs two different tables on the same samples.",
            ("Join them with ", Function("io.combine"), ", and name both."),
        )

    columns = [*design_columns(adjust, formula), *as_columns(subject)]
    own = select(
        data,
        mod=first,
        layer=layer,
        mask_obs=mask_obs,
        mask_var=mask_var,
        columns=columns,
        missing=missing,
        paired_with=second,
    )
    kept = feature_mask(modality(data, second), mask_partner, "mask_partner")
    own, other = align(own, select(data, mod=second, layer=partner_layer, mask_var=kept))
    design = build_design(own.obs, adjust, formula=formula)
    subjects = subject_codes(own.obs, subject, design)
    tables = read_tables((own, other), (scale, partner_scale), options)

    n_pairs = int(tables[0].tested.sum()) * int(tables[1].tested.sum())
    fewer = (
        "Choose fewer features with ",
        Argument("mask_var"),
        " or ",
        Argument("mask_partner"),
        ".",
    )
    check_size(f"Testing {n_pairs:,} pairs", _BYTES_PER_PAIR * n_pairs, fewer)
    features, partners = tables[::-1] if tables[1].treatment == "composition" else tables
    covariates = np.column_stack([design.matrix, *features.log_depth, *partners.log_depth])
    screen = screen_composition if features.treatment == "composition" else screen_linear
    pairs = screen(features.values, partners.values, covariates, subjects, fdr, runner)

    names = ", ".join(term.name for term in design.terms)
    return write_run(
        own,
        v.pair_variables(pairs, tables, options) | {v.PARTNER: other.features[tables[1].tested]},
        method=v.METHOD,
        question=f"{first} against {second}" + (f", adjusted for {names}" if names else ""),
        key=key_added,
        copy=copy,
        tested=tables[0].tested,
        findings=wording.findings,
        procedure=wording.procedure,
    )
