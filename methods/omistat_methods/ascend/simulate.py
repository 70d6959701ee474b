"""Simulate a background and a foreground tier with a known causal graph."""

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData
from mudata import MuData

from omistat_containers.arrays import Array, Floats
from omistat_containers.errors import InputError, check_number, check_size
from omistat_containers.messages import Argument
from omistat_containers.mudata_notices import quiet_mudata
from omistat_methods.ascend.graph import closure
from omistat_methods.ascend.results.scoring import TRUE_ADJACENCY, TRUE_ANCESTRAL
from omistat_methods.common.public import public
from omistat_methods.common.tasks import Rng, generator, spans

_MOST_IN_GRAPH = 5000
_LINKAGE_BLOCK = 10
_LINKAGE = 0.9  # the chance that a haplotype keeps its ancestry from one marker to the next
_BENDS = (
    np.square,
    lambda u: np.sqrt(np.abs(u)),
    lambda u: np.logaddexp(0, u),
    lambda u: np.maximum(u, 0),
)


@public
def two_tier(
    n_samples: int = 1000,
    n_background: int = 50,
    n_foreground: int = 15,
    *,
    r2: float = 0.5,
    sparsity: float = 0.9,
    p_cross: float = 0.05,
    effect: float = 0.8,
    linear: float = 1.0,
    scale_background: bool = True,
    genotypes: bool = False,
    n_hidden: int = 0,
    rng: Rng = 0,
) -> MuData:
    """Simulate two tiers for ASCEND: random acyclic graphs, the first feeding the second.

    Parameters
    ----------
    n_samples, n_background, n_foreground
        The numbers of samples and of features in each tier.
    r2
        The share of a foreground feature's variance that its parents explain; 0 acts as 0.5.
    sparsity
        One minus the probability of an edge within a tier, which is kept within 0.01 to 0.4.
    p_cross
        The probability of each edge from the background to the foreground.
    effect
        The weight of a standardised foreground parent. With 0 the foreground has no edges.
    linear
        The share of parents that act linearly. The others pass through a square, a root, a
        softplus or a rectifier.
    scale_background
        Standardise each background feature before it acts on others.
    genotypes
        Make the background int8 allele counts, linked in blocks of 10, instead of a graph.
    n_hidden
        How many of the background features act but are withheld.

    Returns
    -------
    A MuData with the modalities `"background"` and `"foreground"`. The latter holds the truth:
    `varp["true_adjacency"]` and `varp["true_ancestral"]` (parent × child), and the sparse
    `varm["true_background"]` (child × background feature). The arguments are in `uns["two_tier"]`.

    Examples
    --------
    >>> import omistat as om
    >>> om.sim.two_tier(200, 500, 10, genotypes=True, p_cross=0.005)["background"].shape
    (200, 500)
    """
    check_number("n_samples", n_samples, 2, whole=True)
    check_number(
        "n_background", n_background, 1, 10**8 if genotypes else _MOST_IN_GRAPH, whole=True
    )
    check_number("n_foreground", n_foreground, 1, _MOST_IN_GRAPH, whole=True)
    check_number("n_hidden", n_hidden, 0, n_background - 1, whole=True)
    check_number("effect", effect, -1e6, 1e6)
    shares = {"r2": r2, "sparsity": sparsity, "p_cross": p_cross, "linear": linear}
    for name, share in shares.items():
        check_number(name, share, 0, 1)
    n_edges = p_cross * n_background * n_foreground
    n_bytes = n_samples * (n_background * (1 if genotypes else 8) + 8 * n_foreground) + 16 * n_edges
    check_size("The simulation", n_bytes, "Ask for fewer samples or features.")
    random, p_edge = generator(rng), float(np.clip(1 - sparsity, 0.01, 0.4))

    if genotypes:
        z = _genotypes(n_samples, n_background, random)
    else:
        z = _background(n_samples, n_background, p_edge, linear, scale_background, random)
    x = np.empty((n_foreground, n_samples))
    adjacency = np.zeros((n_foreground, n_foreground), bool)
    cross = scipy.sparse.lil_matrix((n_foreground, n_background), dtype=bool)
    order = random.permutation(n_foreground)
    for place, child in enumerate(order):
        causes = random.choice(n_background, random.binomial(n_background, p_cross), replace=False)
        parents = order[:place][random.random(place) < (p_edge if effect else 0)]
        cross[child, causes], adjacency[parents, child] = True, True
        inputs = _bent(x[parents], linear, random)
        spread = inputs.std(axis=1, ddof=1)
        weights = effect * random.choice([-1, 1], len(parents)) / np.where(spread > 0, spread, 1)
        signal = weights @ inputs
        signal += random.choice([-1, 1], len(causes)) @ _bent(z[causes], linear, random)
        if signal.var(ddof=1) < 1e-6:
            signal = random.standard_normal(n_samples)
        noise = signal.var(ddof=1) * ((1 - r2) / r2 if r2 else 1)
        x[child] = signal + np.sqrt(noise) * random.standard_normal(n_samples)

    shown = np.sort(random.permutation(n_background)[n_hidden:])
    foreground = _table(x, "x", np.arange(n_foreground))
    foreground.varp[TRUE_ADJACENCY], foreground.varp[TRUE_ANCESTRAL] = adjacency, closure(adjacency)
    foreground.varm["true_background"] = cross.tocsr()[:, shown]
    background = _table(z[shown] if n_hidden else z, "z", shown)
    with quiet_mudata():
        mdata = MuData({"background": background, "foreground": foreground})
    switches = {"scale_background": scale_background, "genotypes": genotypes}
    mdata.uns["two_tier"] = shares | switches | {"effect": effect, "n_hidden": n_hidden}
    return mdata


def _background(
    n_samples: int,
    size: int,
    p_edge: float,
    linear: float,
    scale: bool,
    random: np.random.Generator,
) -> Floats:
    z = random.standard_normal((size, n_samples))
    order = random.permutation(size)
    try:
        with np.errstate(over="raise"):
            for place, child in enumerate(order):
                parents = order[:place][random.random(place) < p_edge]
                z[child] += random.standard_normal(len(parents)) @ _bent(z[parents], linear, random)
                spread = z[child].std(ddof=1)
                if scale:
                    z[child] = (z[child] - z[child].mean()) / spread
    except FloatingPointError as error:
        raise InputError(
            "The background overflows.", ("Use ", Argument("scale_background", True), ".")
        ) from error
    return z


def _genotypes(n_samples: int, size: int, random: np.random.Generator) -> Array:
    """Each haplotype carries a uniform number along a block, and now and then draws a new one."""
    dosages = np.zeros((size, n_samples), np.int8)
    for span in spans(size, 200 * _LINKAGE_BLOCK):
        chunk = dosages[span]
        shape = (2, len(chunk[::_LINKAGE_BLOCK]), n_samples)
        carried = random.integers(256, size=shape, dtype=np.uint8)
        for offset in range(_LINKAGE_BLOCK):
            markers = chunk[offset::_LINKAGE_BLOCK]
            fresh, chance = random.integers(256, size=(2, *shape), dtype=np.uint8)
            carried += (fresh - carried) * (chance >= round(256 * _LINKAGE))
            frequency = random.integers(26, 128, size=(len(markers), 1), dtype=np.uint8)
            markers += (carried[:, : len(markers)] < frequency).sum(axis=0, dtype=np.int8)
    return dosages


def _bent(parents: Array, linear: float, random: np.random.Generator) -> Floats:
    parents = parents.astype(float, copy=False)  # indexing has already made a copy
    for row in random.permutation(len(parents))[: round((1 - linear) * len(parents))]:
        parents[row] = _BENDS[random.integers(len(_BENDS))](parents[row])
    return parents


def _table(values: Array, prefix: str, numbers: Array) -> AnnData:
    samples = pd.DataFrame(index=[f"s{number + 1}" for number in range(values.shape[1])])
    features = pd.DataFrame(index=[f"{prefix}{number + 1}" for number in numbers.tolist()])
    return AnnData(values.T, obs=samples, var=features)
