"""From the two selected tiers to what the numerics take."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from omistat_containers.arrays import Array, Ints
from omistat_containers.errors import InputError, check_size, counted, listing, warn
from omistat_containers.matrix import Matrix
from omistat_containers.messages import Argument, Function
from omistat_containers.selection import Selection
from omistat_methods.ascend.ancestry import FEWEST_SAMPLES, ScreenedTiers
from omistat_methods.ascend.screening.columns import Centred, Transform, centre
from omistat_methods.ascend.screening.copies import fingerprints, originals, probes
from omistat_methods.ascend.screening.prescreen import Prescreen, check_candidates, screen
from omistat_methods.ascend.tool.options import AscendOptions
from omistat_methods.common.tasks import Runner
from omistat_methods.preprocessing.scale import Scale, ScaleName, choose_scale, recognise_scale

_MOST_FOREGROUND = 6500  # a yeast transcriptome, in under 4 GB
_MOST_PUBLISHED = 2000
_FEWEST_FOR_DEPTH = 50  # dividing fewer features by their total links them more than depth does
_FEWER = ("Choose some, such as a pathway's genes, with ", Argument("mask_var"), ".")


@dataclass(frozen=True)
class AscendInputs:
    """The screened tiers, and how their variables relate to the user's features."""

    tiers: ScreenedTiers
    features: pd.Index
    stand_ins: Ints
    """Each foreground feature's variable: copies share one, and constants have -1."""
    variable_names: Array
    prescreen: Prescreen


def check_shape(foreground: Selection, transform: Transform, options: AscendOptions) -> None:
    """Refuse too many or too few features, and too few samples."""
    n_samples, n_features = foreground.matrix.shape
    if n_features > (most := _MOST_PUBLISHED if options.published else _MOST_FOREGROUND):
        raise InputError(
            f"The foreground has {n_features:,} features; the limit is {most:,}"
            f"{' in published mode' * options.published}, since every pair is tested.",
            _FEWER,
        )
    if n_features < 2:
        raise InputError(
            "The foreground has 1 feature.", "ASCEND orders pairs: give it at least 2."
        )
    check_size("The foreground", 8 * n_samples * n_features, _FEWER)
    if n_samples - transform.n_covariates < FEWEST_SAMPLES:
        raise InputError(
            f"Too few samples: ASCEND needs {FEWEST_SAMPLES} beyond the covariates' "
            f"{counted(transform.n_covariates, 'coefficient')}, and there are {n_samples} in all.",
            "Use more samples, or fewer covariates.",
        )


def scaled(
    foreground: Selection, scale: ScaleName | None, transform: Transform, options: AscendOptions
) -> tuple[Matrix, ScaleName]:
    """The foreground on a scale where effects add. The published mode takes it as it is."""
    if not options.published:
        chosen = choose_scale(foreground, scale)
        if (
            scale is None
            and chosen.name == "counts"
            and foreground.adata.n_vars < _FEWEST_FOR_DEPTH
        ):
            chosen = Scale("log")
            warn(
                f"The foreground looks like counts, but {foreground.adata.n_vars} features are too "
                "few to tell a sample's depth, so they were logged without normalising. Depth then "
                "acts as a hidden cause, which costs claims.",
                ("Give the whole table, and choose features with ", Argument("mask_var"), "."),
                ("A column of log depths in ", Argument("adjust", bare=True), " works too."),
            )
        return Matrix.whole(chosen.apply(foreground.matrix.dense())), chosen.name
    if not transform.ranks and recognise_scale(foreground.matrix) != "as_is":
        warn(
            "The foreground looks like raw counts or intensities, which the published mode "
            "analyses as they are.",
            ("Transform them first, as with ", Function("pp.log_cpm"), "."),
            ("The default, ", Argument("mode", "robust"), ", does that by itself."),
        )
    return foreground.matrix, "as_is"


def screen_tiers(
    background: Selection,
    features: pd.Index,
    values: Matrix,
    transform: Transform,
    cis: sparse.coo_array | None,
    options: AscendOptions,
    runner: Runner,
) -> AscendInputs:
    """Keep the distinct foreground features, and the markers that are promising or cis."""
    centred = centre(values, transform)
    searched, stand_ins = _distinct(centred, features, options)
    prescreen = screen(
        background.matrix,
        centred.take(searched),
        transform,
        options.prescreen,
        runner,
        published=options.published,
    )
    _check_background(prescreen, options)
    # A copy hands its position to the feature that stands in for it.
    cells = np.empty((2, 0), np.int64)
    if cis is not None:
        cells = np.array([stand_ins[cis.row], prescreen.stand_ins[cis.col]])
    feature, marker = cells[:, (cells >= 0).all(axis=0)]
    candidates = np.union1d(np.flatnonzero(prescreen.promising), marker)
    check_candidates(values.shape[0], len(searched), len(candidates))
    is_cis = np.zeros((len(searched), len(candidates)), bool)
    is_cis[feature, np.searchsorted(candidates, marker)] = True
    tiers = ScreenedTiers(
        background.matrix.take(candidates),
        values.take(searched),
        transform,
        prescreen.n_hypotheses,
        options.prescreen,
        is_cis,
    )
    names = features[searched].append(background.features[candidates]).to_numpy(object)
    return AscendInputs(tiers, features, stand_ins, names, prescreen)


def _distinct(centred: Centred, features: pd.Index, options: AscendOptions) -> tuple[Ints, Ints]:
    """The features to search, and which of those stands in for each feature (-1: none)."""
    everything = np.arange(len(features))
    if len(constant := features[centred.scale == 0]):
        fate = "called unrelated to all others" if options.published else "left unresolved"
        warn(
            "Foreground features that are constant, missing or fixed by the covariates are "
            f"{fate}: {listing(constant)}."
        )
    if options.published:
        return everything, everything
    first = originals(fingerprints(centred, probes(len(centred.values))))
    searched = everything[first == everything]
    if len(searched) < 2:
        raise InputError(
            "Fewer than 2 foreground features vary and differ from one another.",
            "Check the values.",
        )
    if len(copies := features[(first >= 0) & (first != everything)]):
        warn(
            "Foreground features that are perfectly correlated with another cannot be told from "
            f"it, and share its relations: {listing(copies)}."
        )
    return searched, np.where(first < 0, -1, np.searchsorted(searched, first))


def _check_background(prescreen: Prescreen, options: AscendOptions) -> None:
    if prescreen.n_constant == len(prescreen.stand_ins):
        raise InputError(
            "Every background feature is constant, missing or fixed by the covariates, so "
            "nothing can orient the foreground.",
            "Check the values and the covariates.",
            argument="background",
        )
    if prescreen.n_constant and options.published:
        warn(
            f"Found {counted(prescreen.n_constant, 'constant background feature')}. In published "
            "mode these count in the prescreen, and so can change the result."
        )
