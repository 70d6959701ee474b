"""The recipe of docs/architecture.md: a declaration, its line in the list and its re-export."""

from typing import Literal

import numpy as np
import pandas as pd
import pytest

import omistat as om
from omistat import cli
from omistat._methods import METHODS
from omistat.app import forms, page, sources
from omistat.reporting import script
from omistat_containers.run_writer import write_run
from omistat_containers.runs import FEATURE, Variable
from omistat_containers.selection import Container, select
from omistat_methods.common.calls import Call
from omistat_methods.common.method import Command, Example, Field, Form, Method
from omistat_methods.common.public import tool

CENTRE = Variable("centre", FEATURE)


@tool
def centres(
    data: Container,
    *,
    kind: Literal["mean", "median"] = "mean",
    key_added: str | None = None,
    copy: bool = False,
):
    """Each feature's centre.

    Parameters
    ----------
    kind
        Which centre.
    """
    selection = select(data)
    values = {CENTRE: getattr(np, kind)(selection.matrix.dense(), axis=0)}
    return write_run(
        selection,
        values,
        method=TOY.name,
        question=kind,
        key=key_added,
        copy=copy,
        findings=TOY.findings,
        procedure=TOY.procedure,
    )


TOY = Method(
    name="centres",
    function=centres,
    title="Toy centres",
    citation="None.",
    findings=lambda run: [f"The largest centre is {run[CENTRE].max():g}."],
    procedure=lambda run: "Centres were computed.",
    command=Command("Compute centres.", "TABLE --out DIR", ["counts.csv --out res"]),
    form=Form("Where is the middle?", [Field("kind", "Kind of centre", "choice")]),
    example=Example("a toy", Call("sim.microbiome", (10, 12)), {"kind": "median"}),
)


@pytest.fixture(autouse=True)
def _declared(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(om.tl, "centres", centres, raising=False)
    others, METHODS[:] = list(METHODS), [TOY]
    yield
    METHODS[:] = others


def test_it_gets_a_command_and_a_report_section(tmp_path, capsys):
    table = om.sim.microbiome(10, 12).to_df().rename_axis("sample")
    table.to_csv("counts.csv")
    assert cli.main(["centres", "counts.csv", "--kind", "median", "--out", "res"]) == 0
    written = pd.read_csv("res/results.tsv", sep="\t", index_col=0)
    assert written["centre"].to_dict() == table.median().to_dict()
    finding = f"The largest centre is {table.median().max():g}."
    assert finding in capsys.readouterr().out
    assert finding in (tmp_path / "res/report.html").read_text("utf-8")


def test_it_gets_a_form():
    assert "Toy centres" in str(page.page(1))
    assert forms.fields(TOY)[0].labels == {"mean": "Mean", "median": "Median"}
    job = sources.job(TOY, {"kind": "median"}, sources.load(TOY.example.data))
    assert "'centres': Toy centres (median)" in repr(script.run(job.calls).om)


def test_it_is_in_the_demo_and_on_the_accessor(tmp_path):
    assert cli.main(["demo"]) == 0
    assert "Toy centres" in (tmp_path / "omistat-demo/report.html").read_text("utf-8")
    assert om.sim.microbiome(10, 12).om.centres().om.findings()[0].startswith("The largest")
