"""Whatever plausible slip an argument holds, a call gives a result or an InputError."""

import contextlib
import inspect

import numpy as np
import pytest
from matplotlib import pyplot

import omistat as om
from omistat._methods import METHODS
from omistat.reporting import script
from omistat_containers.arguments import checked
from omistat_methods.common.calls import Call

pytestmark = pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")

SLIPS = ["no", "", ["no"], [["group"]], {"group"}, {"group": 1}, -1, 0, 2.5, np.nan, True, []]
SMALL = {
    "caft": Call("sim.microbiome", (24, 20)),
    "survbal": Call("sim.survival", (50, 8), {"n_signal": 2}),
    "famt": Call("sim.factor_expression", (14, 60)),
    "ascend": Call("sim.two_tier", (200, 8, 4)),
    "topics": Call("sim.microbiome", (24, 20)),
}
EXAMPLES = {method.name: method for method in METHODS if method.example}
FUNCTIONS = {
    f"{space}.{name}": script.public(f"{space}.{name}")
    for space in ("io", "pp", "tl", "get", "pl", "sim", "datasets")
    for name in getattr(om, space).__all__
} | {"report": om.report}


def raw_errors(function, make_data, arguments):
    """The slips for which `function` raises anything but an InputError."""
    found = []
    for name in list(inspect.signature(function).parameters)[1:]:
        for slip in SLIPS:
            try:
                with contextlib.suppress(om.InputError):
                    function(make_data(), **arguments | {name: slip})
            except Exception as error:
                found.append(f"{name}={slip!r}: {error!r}")
            pyplot.close("all")
    return found


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_public_function_checks_its_arguments(name):
    assert FUNCTIONS[name].__code__ is checked(len).__code__
    parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    assert [p.name for p in parameters if p.annotation is p.empty] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_slips_in_an_analysis(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    method = EXAMPLES[name]
    data = script.run([SMALL.get(name, method.example.data)])
    arguments = {"n_topics": 2} if name == "topics" else dict(method.example.arguments)
    assert raw_errors(method.function, data.copy, arguments) == []


@pytest.mark.parametrize("name", om.pp.__all__)
def test_slips_in_preprocessing(name):
    data = om.sim.microbiome(12, 14)
    data.var["genus"] = list("ab") * 7
    data.obs["reads"] = 10**6
    required = {"agglomerate": {"rank": "genus"}, "to_counts": {"depth": "reads"}}
    assert raw_errors(getattr(om.pp, name), data.copy, required.get(name, {})) == []


@pytest.mark.parametrize(
    "slip",
    [{"reference": "control"}, {"adjust": [["sex"]]}, {"adjust": {"sex"}}, {"intervals": "no"}],
)
def test_slips_that_could_be_misread_are_refused(slip):
    with pytest.raises(om.InputError) as caught:
        om.tl.caft(om.sim.microbiome(12, 14), "group", **slip)
    assert [caught.value.message.argument] == list(slip)


@pytest.mark.parametrize("name", [0, "0"])
def test_a_numbered_column_gets_a_remedy(name):
    adata = om.sim.microbiome(12, 14)
    adata.obs.columns = range(adata.obs.shape[1])
    with pytest.raises(om.InputError, match=r"Names are text|named by a number"):
        om.tl.caft(adata, name)
