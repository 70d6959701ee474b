"""Put a table on the scale that a linear model needs: decide which, apply it, and say so."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from omistat_containers.arrays import Floats, all_whole
from omistat_containers.counts import all_features, refuse_cells, refuse_empty
from omistat_containers.matrix import Matrix
from omistat_containers.runs import Variable
from omistat_containers.selection import Selection
from omistat_methods.common.method import Field

ScaleName: TypeAlias = Literal["counts", "log", "as_is"]

SCALE_USED: Variable[ScaleName] = Variable("scale_used")
SCALE_FIELD = Field(
    "scale",
    "Scale of the values",
    "choice",
    advanced=True,
    labels={"counts": "Read counts", "log": "Raw intensities: take logs", "as_is": "Use as given"},
)

PRIOR_COUNT = 0.5
ENOUGH_READS = 10
"""A count from which its logarithm is steady."""

_CELLS = 2**18
_SAMPLED_CELLS, _FEWEST_SAMPLED = 2**15, 200  # plenty to tell the shape of a distribution
_LARGEST_LOG = 50  # no instrument reports 2**50
_LARGEST_GRADE, _LARGEST_SCORE = 20, 100
_MILDLY_SKEWED, _SKEWED, _VERY_SKEWED = 1.4, 2, 5  # the upper tail over the lower, 1 if normal
_MANYFOLD, _WIDE = 5, 100  # raw values span far more than heights or logs do
_LEANING = 0.15  # of the mean above the median, in SDs: 0.2 for a log-normal with a CV of 45%
_PROPORTIONAL = 0.5  # the slope of log SD on log mean: 1 for raw values, about 0 for their logs
_DETECTION_LIMIT, _LARGE_INTENSITY = 100, 1000  # counts reach down to 0 without such a gap
_LARGEST_TYPICAL_COUNT, _FEW_RARE = 1e5, 0.03  # of a table filtered to abundant genes
_EVEN_DEPTHS = 0.1  # an SD of log depths that normalised tables stay under, and libraries seldom
_PER_MILLION = 1.2e6  # the most that TPM, CPM or FPKM add up to, with normalisation factors
_FEWEST_RATIOS, _MOST_RATIOS = 50, 4000  # features whose median ratio sizes a sample

_SENTENCES = {
    "counts": "The values were taken as read counts, normalised for depth and analysed as log2.",
    "log": "The values were taken as raw intensities and analysed as log2.",
    "as_is": "The values were analysed as given, with no transform.",
}
_ZEROS = "Zeros were taken to lie below detection, at half the feature's smallest value."


@dataclass(frozen=True)
class Scale:
    """How values become fit for a linear model."""

    name: ScaleName
    size_factors: Floats | None = None
    """For counts: each sample's relative depth, with geometric mean 1."""

    def apply(self, values: Floats) -> Floats:
        """Transform samples × any features, with all the samples. Never writes to `values`.

        Gaps stay gaps. "as_is" returns `values` itself.
        """
        if self.name == "as_is":
            return values
        if self.size_factors is not None:
            return np.log2((values + PRIOR_COUNT) / self.size_factors[:, None])
        smallest = np.min(values, axis=0, where=values > 0, initial=np.inf)
        return np.log2(np.maximum(values, np.where(np.isfinite(smallest), smallest / 2, 1)))


def scale_sentence(name: str, *, zeros: bool = False) -> str:
    """What was done, for a summary or, with the treatment of `zeros`, a methods paragraph."""
    return f"{_SENTENCES[name]} {_ZEROS}" if zeros and name == "log" else _SENTENCES[name]


def choose_scale(selection: Selection, scale: ScaleName | None = None) -> Scale:
    """The scale that the user named, or else the one that the values call for.

    Features left out by `mask_var` still tell what the table holds, and how deep a sample is.
    """
    everything = all_features(selection).matrix
    if scale is None:
        scale = recognise_scale(everything)
        if scale == "as_is" and everything.shape != selection.matrix.shape:
            scale = recognise_scale(selection.matrix)
    else:
        check_scale(selection, scale)
    if scale != "counts":
        return Scale(scale)
    sizes = size_factors(everything)
    refuse_empty(selection.samples[sizes == 0])
    return Scale(scale, sizes)


def check_scale(selection: Selection, scale: ScaleName) -> None:
    """Refuse values that cannot be put on a scale."""
    if scale != "as_is":
        refuse_cells(
            selection,
            lambda x: (x < 0) | np.isinf(x),
            fault="Counts and intensities cannot be negative or infinite",
            remedy="If the values are logs already, leave the scale to be recognised.",
        )


def recognise_scale(matrix: Matrix) -> ScaleName:
    """Tell counts (also estimated ones) and raw intensities from logs, scores and the like."""
    n, m = matrix.shape
    step = max(1, m // max(_FEWEST_SAMPLED, _SAMPLED_CELLS // n))
    largest, totals, sampled = 0.0, np.zeros(n), []
    for features, block in matrix.blocks(_CELLS):
        values = block.dense()
        if np.fmin.reduce(values, axis=None) < 0:
            return "as_is"
        largest = np.fmax(largest, np.fmax.reduce(values, axis=None))
        totals += values.sum(axis=1)
        sampled.append(values[:, -features.start % step :: step].copy())
    sample, gaps = np.hstack(sampled), bool(np.isnan(totals).any())
    positive = sample[sample > 0]
    if not positive.size or np.isinf(largest):
        return "as_is"
    low, middle, high = np.quantile(positive, [0.01, 0.5, 0.99])
    skewed = high - middle > _SKEWED * (middle - low)
    if all_whole(positive):
        if largest <= (_LARGEST_GRADE if skewed else _LARGEST_SCORE):
            return "as_is"
        censored = (gaps or not sample.all()) and positive.min() > _DETECTION_LIMIT
        if not (censored or low > _LARGE_INTENSITY):
            return "counts"
    if skewed and np.allclose(totals, 1, atol=0.02):  # proportions
        return "log"
    if largest <= _LARGEST_LOG:  # these may be logs, so it takes more evidence
        wide = high - middle > _VERY_SKEWED * (middle - low) and high > _WIDE * low
        spread = skewed and high > max(_MANYFOLD * low, 1) and sample.all()
        raw = (wide and _spread_follows_mean(sample)) or (spread and _each_skewed(sample))
        return "log" if raw else "as_is"
    if not (skewed or (high - middle > _MILDLY_SKEWED * (middle - low) and high > _MANYFOLD * low)):
        return "as_is"
    return "counts" if not gaps and _estimated_counts(sample, totals) else "log"


def size_factors(matrix: Matrix) -> Floats:
    """Median ratios (Anders and Huber 2010) or, with few features free of zeros, relative totals.

    An empty sample gets 0.
    """
    totals, means = np.zeros(matrix.shape[0]), np.zeros(matrix.shape[1])
    for features, block in matrix.blocks(_CELLS):
        values = block.dense()
        lowest, observed = np.fmin.reduce(values), ~np.isnan(values)
        mean = values.sum(axis=0, where=observed) / np.maximum(observed.sum(axis=0), 1)
        usable = (lowest >= 0) & np.isfinite(mean)
        totals += values.sum(axis=1, where=usable & observed)
        means[features] = np.where(usable & (lowest > 0), mean, 0)
    if not totals.all():
        return totals
    sizes, steady = np.log(totals), means[means >= ENOUGH_READS]
    if len(steady) >= _FEWEST_RATIOS:
        # Chosen by their means, so that the order of the features does not matter.
        chosen = np.isin(means, np.sort(steady)[:: -(-len(steady) // _MOST_RATIOS)])
        logs = np.log(matrix.take(chosen).dense())
        if not np.isnan(logs).all(axis=1).any():
            sizes = np.nanmedian(logs - np.nanmean(logs, axis=0), axis=1)
    return np.exp(sizes - sizes.mean())


def _spread_follows_mean(sample: Floats) -> bool:
    """Whether, among the more abundant features, the SD grows in proportion to the mean."""
    values = np.ma.masked_invalid(sample)
    mean, spread = values.mean(axis=0).filled(0), values.std(axis=0).filled(0)
    upper = (mean >= np.median(mean)) & (spread > 0)
    x, y = np.log(mean[upper]), np.log(spread[upper])
    return len(x) > 2 and bool(np.cov(x, y)[0, 1] > _PROPORTIONAL * x.var(ddof=1))


def _each_skewed(sample: Floats) -> bool:
    """Whether the typical feature is skewed by itself, as after scaling by its median."""
    values = sample[:, ~np.isnan(sample).all(axis=0)]
    lean = np.nanmean(values, axis=0) - np.nanmedian(values, axis=0)
    return bool(np.mean(lean > _LEANING * np.nanstd(values, axis=0)) > 0.5)


def _estimated_counts(sample: Floats, totals: Floats) -> bool:
    """Whether fractional values count reads, as salmon's and RSEM's do, unlike TPM.

    Where the values cannot tell, the lesser harm decides. Counts taken for intensities keep their
    unequal depths. Intensities taken for counts only lose the features below ten.
    """
    if np.ptp(totals) < 0.02 * totals.max() or not totals.all():  # closed to a constant sum
        return False
    small, middle = sample[(sample > 0) & (sample < 2 * ENOUGH_READS)], np.median(sample)
    if small.size >= _FEWEST_RATIOS and np.mean(small == np.rint(small)) > 0.2:
        return True  # reads that map to one feature alone
    logs = np.log(sample[:, sample.all(axis=0)])
    depths = np.median(logs - logs.mean(axis=0), axis=1) if logs.size else np.log(totals)
    level = depths.std() < _EVEN_DEPTHS
    if np.log(totals).std() < _EVEN_DEPTHS and 0.5 < np.median(totals) / 1e6 <= 1:  # filtered TPM
        return False
    if np.mean(sample < ENOUGH_READS) < _FEW_RARE and middle < _LARGEST_TYPICAL_COUNT:
        if not level:
            return True
        if small.size < _FEWEST_RATIOS:  # without rare features, only their size tells
            return bool(middle < _LARGE_INTENSITY)
    if small.size < _FEWEST_RATIOS or (level and np.median(totals) < _PER_MILLION):
        return False
    if np.count_nonzero(small < 0.5) > 0.5 * np.count_nonzero(np.rint(small) == 1):
        return False  # values well below one read are common, as in FPKM
    return _has_counting_noise(sample, totals)


def _has_counting_noise(sample: Floats, totals: Floats) -> bool:
    """Whether rare features have the zeros and the spread of Poisson counts, or more."""
    depths = (totals / totals.mean())[:, None]
    mean, variance = (sample / depths).mean(axis=0), (sample / depths).var(axis=0)
    if np.count_nonzero(sample < 0.5) < 0.5 * np.exp(-depths * mean).sum() - 1:
        return False
    order = np.argsort(mean)[np.count_nonzero(mean < 1) :]
    if len(order) < _FEWEST_RATIOS:
        return False
    rare, abundant = order[: len(order) // 10], order[len(order) // 2 :]
    noise = [np.median(variance[part] / mean[part] ** 2) for part in (rare, abundant)]
    return bool(0.4 < np.median(variance[rare] / mean[rare]) < 20 and noise[0] > 1.5 * noise[1])
