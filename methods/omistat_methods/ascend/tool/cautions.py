"""Warnings that the published procedure's assumptions have failed."""

import numpy as np

from omistat_containers.errors import counted, listing, warn
from omistat_containers.messages import Argument
from omistat_methods.ascend.ancestry import Ancestry
from omistat_methods.ascend.tool.inputs import AscendInputs

_LEAST_CONFOUNDED = 2  # pairs; one arises by chance


def warn_of_published_search(found: Ancestry, inputs: AscendInputs) -> None:
    """Hidden causes, gaps, and sweeps that did not settle."""
    default = ("The default, ", Argument("mode", "robust"), ", allows for this.")
    partners = found.confounded.sum(axis=0)
    if (n_pairs := int(partners.sum()) // 2) >= _LEAST_CONFOUNDED:
        involved = inputs.features[
            np.argsort(-partners, kind="stable")[: np.count_nonzero(partners)]
        ]
        warn(
            f"{n_pairs:,} pairs are dependent though neither feature seems to cause the other "
            f"(among {listing(involved)}), a sign of hidden common causes or nonlinear effects. "
            "Many claims may be false.",
            ("Adjust for batches, ancestry or cell composition with ", Argument("adjust"), "."),
            default,
        )
    tiers = (inputs.tiers.foreground, inputs.tiers.candidates)
    if not all(np.isfinite(block.dense()).all() for tier in tiers for _, block in tier.blocks()):
        warn(
            "With missing values the published mode overstates significance, and makes false "
            "claims.",
            default,
        )
    if not found.converged:
        warn(
            f"The search had not settled after {counted(found.n_sweeps, 'sweep')}, so some "
            "verdicts may depend on where it stopped.",
            ("Try a larger ", Argument("max_iter", bare=True), "."),
        )
