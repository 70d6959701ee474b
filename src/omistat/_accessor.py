"""The `.om` accessor: every `pp`, `tl`, `get` and `pl` function as a method, so that calls chain.

The methods are written out, a line each, since editors and type checkers run no loops.
"""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from anndata import AnnData, register_anndata_namespace
from mudata import MuData, register_mudata_namespace

from omistat import get, pl, pp, tl
from omistat._methods import METHODS, declared
from omistat_containers.runs import stored_runs
from omistat_containers.selection import Container

_P = ParamSpec("_P")
_R = TypeVar("_R")

if TYPE_CHECKING:

    class _EitherContainer(AnnData, MuData): ...  # type: ignore[misc]

else:
    _EitherContainer = object


class Chained(_EitherContainer):
    """The container as editors see it along a chain: the containers' own types lack `om`."""

    om: "Accessor"


class _Bound:
    def __init__(self, data: Container) -> None:
        self._data = data


# Type checkers follow the annotations. Jedi, in Jupyter and other editors, follows the keywords
# through the bodies instead, if it cannot read the return type and meets no decorator.
_Bindable: TypeAlias = "Callable[Concatenate[Any, _P], _R]"


def _method(function: "_Bindable[_P, _R]") -> "_Bindable[_P, _R]":
    def method(self: _Bound, /, *args: Any, **kwargs: Any) -> Any:
        return function(self._data, *args, **kwargs)

    functools.update_wrapper(method, function)
    return method


def _link(function: "_Bindable[_P, Any]") -> "_Bindable[_P, Chained]":
    def link(self: _Bound, /, *args: Any, **kwargs: Any) -> Chained:
        result = function(self._data, *args, **kwargs)
        return self._data if result is None else result

    functools.update_wrapper(link, function)
    link.__annotations__ = {"return": Chained}
    return link


class Plots(_Bound):
    """omistat's `pl` functions, applied to this container."""

    abundance = _method(pl.abundance)
    ascend_graph = _method(pl.ascend_graph)
    ascend_matrix = _method(pl.ascend_matrix)
    associate_heatmap = _method(pl.associate_heatmap)
    associate_scatter = _method(pl.associate_scatter)
    effects = _method(pl.effects)
    famt_comparison = _method(pl.famt_comparison)
    famt_criterion = _method(pl.famt_criterion)
    famt_feature = _method(pl.famt_feature)
    famt_heatmap = _method(pl.famt_heatmap)
    famt_loadings = _method(pl.famt_loadings)
    famt_pi0 = _method(pl.famt_pi0)
    famt_rejections = _method(pl.famt_rejections)
    famt_scores = _method(pl.famt_scores)
    forest = _method(pl.forest)
    genome_tree = _method(pl.genome_tree)
    kmer_frequencies = _method(pl.kmer_frequencies)
    mirkat_shares = _method(pl.mirkat_shares)
    pvalues = _method(pl.pvalues)
    quantify_shares = _method(pl.quantify_shares)
    survbal_calibration = _method(pl.survbal_calibration)
    survbal_curves = _method(pl.survbal_curves)
    survbal_km = _method(pl.survbal_km)
    survbal_null = _method(pl.survbal_null)
    survbal_path = _method(pl.survbal_path)
    survbal_taxa = _method(pl.survbal_taxa)
    topics_alignment = _method(pl.topics_alignment)
    topics_spectrum = _method(pl.topics_spectrum)
    topics_structure = _method(pl.topics_structure)
    topics_trace = _method(pl.topics_trace)
    topics_words = _method(pl.topics_words)
    volcano = _method(pl.volcano)


class Accessor(_Bound):
    """omistat's `pp`, `tl` and `get` functions, applied to this container. Plots are under `pl`."""

    agglomerate = _link(pp.agglomerate)
    clr = _link(pp.clr)
    filter_features = _link(pp.filter_features)
    filter_samples = _link(pp.filter_samples)
    impute_knn = _link(pp.impute_knn)
    log_cpm = _link(pp.log_cpm)
    prune_ld = _link(pp.prune_ld)
    replace_zeros = _link(pp.replace_zeros)
    to_counts = _link(pp.to_counts)

    ascend = _link(tl.ascend)
    associate = _link(tl.associate)
    caft = _link(tl.caft)
    caft_estimate = _link(tl.caft_estimate)
    caft_test = _link(tl.caft_test)
    famt = _link(tl.famt)
    mirkat = _link(tl.mirkat)
    mirkats = _link(tl.mirkats)
    project_topics = _link(tl.project_topics)
    remove_factors = _link(tl.remove_factors)
    score_balance = _link(tl.score_balance)
    survbal = _link(tl.survbal)
    topics = _link(tl.topics)

    ancestral_matrix = _method(get.ancestral_matrix)
    ascend_df = _method(get.ascend_df)
    ascend_features = _method(get.ascend_features)
    ascend_graph = _method(get.ascend_graph)
    ascend_parents = _method(get.ascend_parents)
    ascend_statistics = _method(get.ascend_statistics)
    ascend_witnesses = _method(get.ascend_witnesses)
    associate_df = _method(get.associate_df)
    caft_df = _method(get.caft_df)
    dataset = _method(get.dataset)
    evaluate_ancestral = _method(get.evaluate_ancestral)
    expected_kmers = _method(get.expected_kmers)
    famt_associations = _method(get.famt_associations)
    famt_df = _method(get.famt_df)
    famt_factors = _method(get.famt_factors)
    famt_rejections = _method(get.famt_rejections)
    famt_top_loadings = _method(get.famt_top_loadings)
    findings = _method(get.findings)
    methods_text = _method(get.methods_text)
    mirkat_df = _method(get.mirkat_df)
    mirkats_df = _method(get.mirkats_df)
    quantify_df = _method(get.quantify_df)
    runs = _method(get.runs)
    summary = _method(get.summary)
    survbal_curves = _method(get.survbal_curves)
    survbal_df = _method(get.survbal_df)
    survbal_model = _method(get.survbal_model)
    survbal_path = _method(get.survbal_path)
    survbal_predictions = _method(get.survbal_predictions)
    topic_alignment = _method(get.topic_alignment)
    topic_counts = _method(get.topic_counts)
    topic_matches = _method(get.topic_matches)
    topic_words = _method(get.topic_words)
    topics_df = _method(get.topics_df)
    true_ancestral = _method(get.true_ancestral)

    @property
    def pl(self) -> Plots:
        """The plots."""
        return Plots(self._data)

    if not TYPE_CHECKING:  # there it would hide misspelt names

        def __getattr__(self, name: str) -> Any:
            """A declared method that has no line above yet."""
            for method in METHODS:
                if method.call_name == f"tl.{name}":
                    return _link(method.function).__get__(self)
            raise AttributeError(f"omistat has no function {name!r}.", name=name, obj=self)

    def __repr__(self) -> str:
        lines = [
            f"  {run.key!r}{f' in {run.mod!r}' * bool(run.mod)}: "
            f"{declared(run.method).title} ({run.question})"
            for run in stored_runs(self._data)
        ]
        return (
            "\n".join(["omistat, with these runs:", *lines]) if lines else "omistat, with no runs"
        )


Chained.om = Accessor(AnnData())  # for editors that look at live objects, not at the source


# The libraries want the constructor's parameter named and annotated in just this way.
@register_anndata_namespace("om")
class _OfAnnData(Accessor):
    def __init__(self, adata: AnnData) -> None:
        super().__init__(adata)


@register_mudata_namespace("om")
class _OfMuData(Accessor):
    def __init__(self, mdata: MuData) -> None:
        super().__init__(mdata)
