"""A simulated study for each method, for the demo and the app. None needs a download."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from omistat.reporting.script import Call


@dataclass(frozen=True)
class Example:
    """The call that makes the data, and the arguments of the analysis that suits them."""

    description: str
    data: Call
    arguments: Mapping[str, Any]


_COMMUNITY = Call("sim.community", (Call("sim.genomes", (5, 5000)), 24))

EXAMPLES = {
    "caft": Example(
        "taxa in cases and controls",
        Call("sim.microbiome", ()),
        {"test": "group", "adjust": ["sex"], "intervals": True},
    ),
    "survbal": Example(
        "taxa and survival",
        Call("sim.survival", (200, 30), {"n_signal": 4, "effect": 1.0}),
        {"time": "time", "event": "event"},
    ),
    "famt": Example(
        "expression with batches", Call("sim.factor_expression", ()), {"test": "group"}
    ),
    "ascend": Example(
        "two tiers of variables",
        Call("sim.two_tier", (2000, 30, 10), {"sparsity": 0.8}),
        {"background": "background", "foreground": "foreground"},
    ),
    "topics": Example(
        "k-mers of five genomes",
        Call("io.count_kmers", (Call("sim.reads", (_COMMUNITY, 1000)),)),
        {},
    ),
}
"""By the name of the `tl` function."""
