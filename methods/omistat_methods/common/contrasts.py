"""The effects of a run that tests features, contrast by contrast: stored, read and put in words."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from omistat_containers.arrays import Array, Bools, Floats
from omistat_containers.errors import InputError, check_number, counted, unknown
from omistat_containers.messages import Argument
from omistat_containers.runs import FEATURE, Run, Variable
from omistat_containers.taxonomy import feature_labels
from omistat_methods.common.feature_tests import (
    CONTRAST,
    PVALUE,
    QVALUE,
    SIGNIFICANT,
    is_significant,
    with_taxonomy,
)

ContrastChoice: TypeAlias = str | int | tuple[str, object, object] | list[Any]
"""A stored contrast's label or position, or `(column, level, other level)` in either order."""

_PAIR = re.compile(r"(?!.* × )(.+?): (.+) vs (.+)")
_BARE_LEVEL = re.compile(r"[-+.\d]+|true|false|yes|no", re.IGNORECASE)


def contrast_variable(name: str) -> Variable[Floats]:
    """Features × contrasts, stored as a plain column if there is one contrast."""
    return Variable(name, FEATURE, (CONTRAST,), flattens=True)


CONTRASTS: Variable[Array] = Variable(CONTRAST, CONTRAST)
N_MAIN_CONTRASTS: Variable[int] = Variable("n_main_contrasts")
EFFECT_NAME: Variable[str] = Variable("effect_name")
EFFECT_LABEL: Variable[str] = Variable("effect_label")
SE = contrast_variable("se")
LOWER = contrast_variable("lower")
UPPER = contrast_variable("upper")
CONTRAST_PVALUE = contrast_variable("contrast_pvalue")
CONTRAST_QVALUE = contrast_variable("contrast_qvalue")


def contrast_variables(
    effect: Variable[Floats],
    values: Floats,
    *,
    axis_label: str,
    labels: Sequence[str],
    se: Floats | None = None,
    limits: tuple[Floats, Floats] | None = None,
    tests: tuple[Floats, Floats] | None = None,
    n_main: int | None = None,
) -> dict[Variable[Any], Any]:
    """What to store of features × contrasts effects.

    `tests` are each contrast's own p- and q-values; a lone contrast has the run's. The main table
    shows the first `n_main` contrasts, or all.
    """
    variables: dict[Variable[Any], Any] = {effect: values}
    if se is not None:
        variables[SE] = se
    if limits is not None:
        variables[LOWER], variables[UPPER] = limits
    if tests is not None and len(labels) > 1:
        variables[CONTRAST_PVALUE], variables[CONTRAST_QVALUE] = tests
    if n_main is not None:
        variables[N_MAIN_CONTRASTS] = n_main
    return variables | {EFFECT_NAME: effect.name, EFFECT_LABEL: axis_label, CONTRASTS: list(labels)}


def pair_label(column: str, level: object, other: object) -> str:
    """The label of the contrast between two levels."""
    return f"{column}: {level} vs {other}"


def direction(label: str, higher: bool) -> str:
    """What an effect of either sign means, as in "higher in tongue than gut"."""
    word = "higher" if higher else "lower"
    if pair := _PAIR.fullmatch(label):
        column, *levels = pair.groups()
        if any(map(_BARE_LEVEL.fullmatch, levels)):
            levels = [f"{column} = {level}" for level in levels]
        return f"{word} in {levels[0]} than {levels[1]}"
    if " vs " in label or " × " in label or "[" in label:  # an interaction, or a row of Γ
        return "positive" if higher else "negative"
    return f"{word} as {label} rises"


@dataclass(frozen=True)
class StoredContrast:
    """One contrast of a run, with an entry per feature."""

    run: Run
    position: int
    label: str
    effect: Floats
    se: Floats | None
    limits: Floats | None
    """Lower and upper, as two rows."""
    pvalue: Floats
    qvalue: Floats
    significant: Bools
    is_joint: bool
    """Whether the p-values test all contrasts together, since the run has no others."""
    sign: int = 1
    """−1 if the run stores the comparison the other way round."""

    def reversed(self, label: str) -> Self:
        """The same comparison, seen from the other level."""
        limits = None if self.limits is None else -self.limits[::-1]
        return replace(self, label=label, effect=-self.effect, limits=limits, sign=-self.sign)

    def ranked(self, among: Bools | bool = True) -> Array:
        """The positions of the features that have a result: the significant first, by p-value."""
        known = np.flatnonzero(~np.isnan(self.effect + self.pvalue) & among)
        # Under weights a rare taxon can have a smaller p-value than a discovery, and not be one.
        return known[np.lexsort((self.pvalue[known], ~self.significant[known]))]

    def directions(self) -> Array:
        """Each effect's direction in words; empty where there is none."""
        words = np.array(["", direction(self.label, True), direction(self.label, False)], object)
        return words[(self.effect > 0) + 2 * (self.effect < 0)]

    def table(self, more: dict[str, Array] | None = None) -> pd.DataFrame:
        """A row per feature: effect, limits, tests and direction, `more`, then the taxonomy."""
        columns = {self.run[EFFECT_NAME]: self.effect}
        if self.se is not None:
            columns[SE.name] = self.se
        if self.limits is not None:
            columns[LOWER.name], columns[UPPER.name] = self.limits
        tests: dict[str, Array] = {
            PVALUE.name: self.pvalue,
            QVALUE.name: self.qvalue,
            SIGNIFICANT.name: self.significant,
            "direction": self.directions(),
        }
        return with_taxonomy(self.run, columns | tests | (more or {}))

    def tally(self) -> str:
        """How many features are significant either way: "3 higher in b than a, 1 lower"."""
        effects = self.effect[self.significant]
        up, down = direction(self.label, True), direction(self.label, False).split()[0]
        return f"{np.sum(effects > 0):,} {up}, {np.sum(effects < 0):,} {down}"

    def headline(self) -> str:
        """The tally as a sentence."""
        return f"{self.label}, by its own test: {self.tally()}."

    def findings(self) -> list[str]:
        """Sentences on this contrast alone."""
        lines = [self.headline()]
        if named := self.strongest():
            lines.append(f"Strongest there ({self.run[EFFECT_LABEL]}): {named}.")
        return lines

    def strongest(self, most: int = 5) -> str:
        """The significant features with the smallest p-values, named with their effects."""
        if not len(top := self.ranked(self.significant)[:most]):
            return ""
        names = feature_labels(self.run.adata, top, self.run.label)
        return "; ".join(
            f"{name} ({effect:+.3g})" for name, effect in zip(names, self.effect[top], strict=True)
        )


def read_contrast(run: Run, contrast: ContrastChoice = 0) -> StoredContrast:
    """One of a run's contrasts, with its own p-values where the run has them."""
    labels = list(run[CONTRASTS])
    if isinstance(contrast, int):
        check_number("contrast", contrast, 0, len(labels) - 1, whole=True)
        return _contrast_at(run, contrast, run.__getitem__)
    if not isinstance(contrast, str) and len(contrast) != 3:
        need = f" must be a label, a position or (column, level, level), not {contrast!r}."
        raise InputError((Argument("contrast", bare=True), need), argument="contrast")
    label = contrast if isinstance(contrast, str) else pair_label(*contrast)
    if label in labels:
        return _contrast_at(run, labels.index(label), run.__getitem__)
    opposites = [_PAIR.sub(r"\1: \3 vs \2", stored) for stored in labels]
    if label not in opposites:
        raise unknown(Argument("contrast", bare=True), label, labels)
    return _contrast_at(run, opposites.index(label), run.__getitem__).reversed(label)


def n_main_contrasts(run: Run) -> int:
    """How many contrasts, from the first on, present the run: those against the reference."""
    return run[N_MAIN_CONTRASTS] if N_MAIN_CONTRASTS in run else len(run[CONTRASTS])


def feature_table(run: Run, variables: Sequence[Variable[Any]]) -> pd.DataFrame:
    """Those of the variables that the run has, then the taxonomy. Indexed by feature.

    With several contrasts, a variable gets a column `name[contrast]` for each main one. A lone
    contrast gets its `direction` in words, after `significant`.
    """
    labels = run[CONTRASTS]
    columns = {}
    for variable in filter(run.__contains__, variables):
        name, values = variable.name.removeprefix("contrast_"), run[variable]
        if values.ndim == 1 or len(labels) == 1:
            columns[name] = values.ravel()
        else:
            columns |= {f"{name}[{labels[i]}]": values[:, i] for i in range(n_main_contrasts(run))}
        if variable == SIGNIFICANT and len(labels) == 1:
            columns["direction"] = read_contrast(run).directions()
    return with_taxonomy(run, columns)


def contrast_findings(run: Run, most: int = 6) -> list[str]:
    """Sentences on the direction and the strongest of a run's discoveries."""
    read = functools.cache(run.__getitem__)  # anndata checks the whole slot at each reading
    contrasts = [_contrast_at(run, i, read) for i in range(len(run[CONTRASTS]))]
    if len(contrasts) == 1:
        only = contrasts[0]
        if not (named := only.strongest()):
            return []
        return [f"Of these, {only.tally()}.", f"Strongest ({run[EFFECT_LABEL]}): {named}."]
    lines = []
    if len(top := np.argsort(run[PVALUE], kind="stable")[: min(5, run[SIGNIFICANT].sum())]):
        lines.append(f"Strongest: {'; '.join(feature_labels(run.adata, top, run.label))}.")
    own = [contrast for contrast in contrasts if not contrast.is_joint]
    if own and not any(contrast.significant.any() for contrast in own):
        return [*lines, f"None of the {len(own)} comparisons has a significant feature of its own."]
    lines += [contrast.headline() for contrast in own[:most]]
    if len(own) > most:
        lines.append(f"The run holds {counted(len(own) - most, 'more comparison')}.")
    return lines


def _contrast_at(run: Run, position: int, read: Callable[[Variable[Any]], Any]) -> StoredContrast:
    def column(variable: Variable[Floats]) -> Floats:
        return read(variable)[:, position]

    labels, has_own = read(CONTRASTS), CONTRAST_PVALUE in run
    qvalue = column(CONTRAST_QVALUE) if has_own else read(QVALUE)
    return StoredContrast(
        run,
        position,
        labels[position],
        effect=column(contrast_variable(read(EFFECT_NAME))),
        se=column(SE) if SE in run else None,
        limits=np.array([column(LOWER), column(UPPER)]) if LOWER in run else None,
        pvalue=column(CONTRAST_PVALUE) if has_own else read(PVALUE),
        qvalue=qvalue,
        significant=is_significant(qvalue, run.params["fdr"]) if has_own else read(SIGNIFICANT),
        is_joint=len(labels) > 1 and not has_own,
    )
