"""Simulated count tables with known changes."""

import numpy as np
import pandas as pd
from anndata import AnnData

from omistat_containers.errors import check_number, check_size
from omistat_containers.notes import set_notes
from omistat_methods.common.public import public
from omistat_methods.common.simulation import numbered
from omistat_methods.common.tasks import Rng, generator


@public
def microbiome(
    n_samples: int = 100,
    n_taxa: int = 200,
    *,
    n_changed: int | None = None,
    fold_change: float = 5.0,
    depth: int = 10_000,
    depth_ratio: float = 1.0,
    samples_per_subject: int = 1,
    rng: Rng = 0,
) -> AnnData:
    """Simulate read counts of cases and controls, from log-normal abundances.

    Parameters
    ----------
    n_samples, n_taxa
        The size of the table.
    n_changed
        How many taxa differ between the groups, alternately up and down. A tenth by default.
        They are drawn from the more abundant half.
    fold_change
        The size of each change.
    depth
        The typical number of reads of a control sample.
    depth_ratio
        How many times deeper the cases are sequenced.
    samples_per_subject
        Samples of one subject share their group and half their variance.

    Returns
    -------
    Counts, with `group`, `sex`, `age` and `subject` in `obs`, and the truth in `var`: `changed`,
    and `true_log2fc` of cases against controls.

    Examples
    --------
    >>> import omistat as om
    >>> om.sim.microbiome(40, 30).var["changed"].sum().item()
    3
    """
    check_number("n_samples", n_samples, 4, whole=True)
    check_number("n_taxa", n_taxa, 2, whole=True)
    n_changed = n_taxa // 10 if n_changed is None else n_changed
    check_number("n_changed", n_changed, 0, n_taxa // 2, whole=True)
    check_number("fold_change", fold_change, 0, 1e9, exclusive=True)
    check_number("depth", depth, 1, 1e12)
    check_number("depth_ratio", depth_ratio, 0, 1e4, exclusive=True)
    check_number("samples_per_subject", samples_per_subject, 1, n_samples // 2, whole=True)
    check_size("The simulated table", 8 * n_samples * n_taxa, "Simulate fewer samples or taxa.")
    random = generator(rng)

    subject = np.arange(n_samples) // samples_per_subject
    n_subjects = subject[-1] + 1
    case = subject % 2
    log_mean = random.normal(0, 2.5, n_taxa)
    changed = random.choice(np.argsort(log_mean)[n_taxa // 2 :], n_changed, replace=False)
    log2fc = np.zeros(n_taxa)
    log2fc[changed] = np.log2(fold_change) * (-1) ** np.arange(n_changed)
    noise = random.normal(size=(n_subjects, n_taxa))[subject]
    noise += random.normal(size=(n_samples, n_taxa))
    abundance = np.exp(log_mean + noise + np.log(2) * np.outer(case, log2fc))
    reads = np.ceil(depth * depth_ratio**case * random.lognormal(0, 0.3, n_samples)).astype(int)
    counts = random.multinomial(reads, abundance / abundance.sum(axis=1, keepdims=True))

    obs = pd.DataFrame(
        {
            "group": pd.Categorical.from_codes(case, ["control", "case"]),
            "sex": pd.Categorical.from_codes(subject // 2 % 2, ["female", "male"]),
            "age": random.integers(20, 80, n_subjects)[subject],
            "subject": pd.Categorical(numbered("subject", n_subjects)[subject]),
        },
        index=numbered("sample", n_samples),
    )
    var = pd.DataFrame(
        {"changed": log2fc != 0, "true_log2fc": log2fc},
        index=numbered("taxon", n_taxa),
    )
    adata = AnnData(counts, obs=obs, var=var)
    set_notes(adata, units="counts")
    return adata
