"""A simulated study for each method, for the demo and the app. None needs a download."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Example:
    """A call of `om.sim`, and the arguments of the analysis that suits it."""

    description: str
    simulator: str
    settings: Mapping[str, Any]
    arguments: Mapping[str, Any]


EXAMPLES = {
    "caft": Example(
        "taxa in cases and controls",
        "microbiome",
        {},
        {"test": "group", "adjust": ["sex"], "intervals": True},
    ),
    "survbal": Example(
        "taxa and survival",
        "survival",
        {"n_samples": 200, "n_features": 30, "n_signal": 4, "effect": 1.0},
        {"time": "time", "event": "event"},
    ),
    "famt": Example("expression with batch effects", "factor_expression", {}, {"test": "group"}),
    "ascend": Example(
        "genotypes and expression",
        "two_tier",
        {"n_samples": 2000, "n_background": 30, "n_foreground": 10, "sparsity": 0.8},
        {"background": "background", "foreground": "foreground"},
    ),
    "topics": Example(
        "mixed communities", "microbiome", {"n_samples": 40, "n_taxa": 60}, {"n_topics": 3}
    ),
}
"""By the name of the `tl` function."""
