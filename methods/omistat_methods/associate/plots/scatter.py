"""`pl.associate_scatter`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from omistat_containers.arrays import Floats
from omistat_containers.errors import InputError, listing, unknown
from omistat_containers.runs import Run, read_run
from omistat_containers.selection import Container, select
from omistat_containers.units import ValueSummary
from omistat_methods.associate.results.tables import pair_labels, pair_table, partner_table
from omistat_methods.associate.tool import variables as v
from omistat_methods.common.drawing import BLUE, axes, wrapped
from omistat_methods.common.public import public

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UNITS = {"composition": "relative abundance", "counts": "relative abundance"}


@public
def associate_scatter(
    data: Container,
    feature: str | None = None,
    partner: str | None = None,
    *,
    label: str | None = None,
    key: str | None = None,
    mod: str | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """One pair's values in the run's samples, before any adjustment.

    Abundances and raw intensities are on a log scale, with zeros at its foot.

    Parameters
    ----------
    feature, partner
        Their ids. What is not named is taken from the pair with the smallest p-value.
    """
    run = read_run(data, key, mod=mod, methods=[v.METHOD], label=label)
    pairs = pair_table(run)
    for column, name, known in (
        ("feature", feature, run.adata.var_names),
        ("partner", partner, pd.Index(run[v.PARTNER])),
    ):
        if name is not None and name not in known:
            raise unknown(column, name, known)
        pairs = pairs if name is None else pairs[pairs[column] == name]
    title = "Not among the stored pairs"
    if len(pairs):
        feature, partner, effect, _, qvalue, _ = pairs.iloc[0]
        title = f"Partial correlation {effect:+.2f}, q = {qvalue:.2g}"
    if feature is None or partner is None:
        raise InputError(f"The run {run.key!r} has no such pair.", "Name a feature and a partner.")
    if (other := partner_table(run)) is None or partner not in other.var_names:
        raise InputError(
            f"The plot needs {listing([partner])} in the modality {run.params['second']!r}.",
            "Pass the MuData that was analysed.",
        )
    samples = run.samples.intersection(run.adata.obs_names).intersection(other.obs_names)
    x = _values(run, run.mod, run.params["layer"], feature, run[v.FIRST_TREATMENT])[samples]
    y = _values(
        run, run.params["second"], run.params["partner_layer"], partner, run[v.SECOND_TREATMENT]
    )[samples]

    ax = axes(ax, (5.6, 4.6))
    (x_name,), (y_name,) = pair_labels(run, [feature], [partner])
    x_label = _scaled(ax.set_xscale, x.to_numpy(), x_name, run[v.FIRST_TREATMENT])
    y_label = _scaled(ax.set_yscale, y.to_numpy(), y_name, run[v.SECOND_TREATMENT])
    ax.scatter(x, y, s=18, color=BLUE, alpha=0.55, linewidths=0)
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.set_title(wrapped(f"{title}\n{run.question}", 50), fontsize="medium")
    return ax


def _values(
    run: Run, mod: str | None, layer: str | None, feature: str, treatment: str
) -> pd.Series:
    whole = select(run.mdata, mod=mod, layer=layer)
    values = whole.matrix.take(whole.features == feature).dense()[:, 0]
    if treatment in _UNITS:
        values = values / np.maximum(ValueSummary.of(whole.matrix).totals, 1e-300)
    return pd.Series(values, whole.samples)


def _scaled(set_scale: Callable[..., None], values: Floats, name: str, treatment: str) -> str:
    """Choose an axis's scale, and give its label."""
    if treatment != "as_is" and len(positive := values[values > 0]):
        if (values == 0).any():
            # Just above a power of ten, or rounding may add a tick on top of the 0.
            foot = 1.001 * 10 ** np.floor(np.log10(positive.min()))
            set_scale("symlog", linthresh=foot, linscale=0.5)
        else:
            set_scale("log")
    return wrapped(f"{name}, {_UNITS[treatment]}" if treatment in _UNITS else name, 50)
