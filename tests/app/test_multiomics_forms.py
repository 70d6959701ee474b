"""The forms of `associate` and `mirkat` give what Python gives."""

import pytest

import omistat as om
from omistat._methods import declared
from pages import connected, finished


@pytest.mark.parametrize(
    ("name", "simulate"),
    [("associate", om.sim.multiomics), ("mirkat", lambda: om.sim.microbiome(60, 40, n_changed=10))],
)
def test_the_example_runs(visit, address, name, simulate):
    method, data, page = declared(name), simulate(), connected(visit(address))
    page.select_option("#origin", name)
    page.locator(f"#{name}_adjust").wait_for()
    page.click("#run")
    method.function(data, **method.example.arguments)
    assert finished(page) == om.get.findings(data)
