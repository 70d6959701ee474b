"""The conventions that make five methods one library."""

import inspect
import re
import subprocess
import sys

import anndata as ad
import mudata as md
import pytest

import omistat as om
from omistat_methods.common.docstrings import parameter_help

NAMESPACES = ("io", "pp", "tl", "get", "pl", "sim", "datasets")
FUNCTIONS = {
    f"{namespace}.{name}": function
    for namespace in NAMESPACES
    for name, function in inspect.getmembers(getattr(om, namespace), inspect.isfunction)
    if name in getattr(getattr(om, namespace), "__all__", [name])
} | {"report": om.report}

DEFAULTS = {
    **dict.fromkeys(["adjust", "reference", "formula", "mod", "layer", "mask_obs", "mask_var"]),
    **dict.fromkeys(["key", "key_added", "n_jobs", "executor", "ax"]),
    "missing": "raise",
    "fdr": 0.05,
    "mode": "robust",
    "copy": False,
    "rng": 0,
}
OWN_DEFAULTS = {"tl.ascend": {"fdr"}, "tl.survbal": {"fdr"}}
OTHER_SPELLINGS = {"seed", "random_state", "inplace", "n_threads", "modality", "fitted_key", "axes"}


def within(*namespaces):
    return pytest.mark.parametrize("name", [n for n in FUNCTIONS if n.startswith(namespaces)])


def parameters(name):
    return inspect.signature(FUNCTIONS[name]).parameters


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signatures(name):
    given = parameters(name)
    assert sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in given.values()) <= 3
    assert not any(p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in given.values())
    assert not OTHER_SPELLINGS & given.keys()
    shared = DEFAULTS.keys() & given.keys() - OWN_DEFAULTS.get(name, set())
    assert {key: given[key].default for key in shared} == {key: DEFAULTS[key] for key in shared}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_documented(name):
    assert inspect.getdoc(FUNCTIONS[name])
    assert list(parameter_help(FUNCTIONS[name])) == list(parameters(name))


@within("tl.")
def test_tools_store_one_run(name):
    assert next(iter(parameters(name))) == "data"
    assert {"key_added", "copy"} <= parameters(name).keys()
    assert "\nReturns\n" in inspect.getdoc(FUNCTIONS[name])


@within("pl.")
def test_plots_take_and_return_axes(name):
    assert parameters(name)["ax"].kind is inspect.Parameter.KEYWORD_ONLY
    assert "Axes" in str(inspect.signature(FUNCTIONS[name]).return_annotation)


@within("pp.", "tl.", "get.", "pl.")
def test_the_accessor_mirrors_the_functions(name):
    table = ad.AnnData(shape=(1, 1))
    for data in (table, md.MuData({"table": table})):
        space, short = name.split(".")
        accessor = data.om.pl if space == "pl" else data.om
        assert short in dir(accessor)
        method = getattr(accessor, short)
        assert method.__doc__ == FUNCTIONS[name].__doc__
        assert list(inspect.signature(method).parameters) == list(parameters(name))[1:]


def test_names_are_snake_case_and_unique_on_the_accessor():
    assert all(re.fullmatch(r"[a-z0-9_.]+", name) for name in FUNCTIONS)
    chained = [name.split(".")[1] for name in FUNCTIONS if name.startswith(("pp.", "tl.", "get."))]
    assert len(set(chained)) == len(chained)


def test_importing_loads_nothing_heavy():
    script = (
        "import sys, anndata, mudata; before = set(sys.modules); import omistat; "
        "print(*(set(sys.modules) - before))"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"numba", "formulaic", "matplotlib", "scipy.stats", "shiny", "jinja2"}


@pytest.mark.parametrize(
    ("typed", "completed"),
    [("caft_d", "caft_df"), ("famt(n_fa", "n_factors="), ("pl.volcano(n_l", "n_labels=")],
)
def test_an_editor_completes_along_a_chain(typed, completed):
    import jedi

    namespace = {"adata": ad.AnnData(shape=(1, 1))}
    found = jedi.Interpreter(f"adata.om.caft('group').om.{typed}", [namespace]).complete()
    assert [completion.name for completion in found] == [completed]
