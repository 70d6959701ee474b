"""The app and the report in Chromium, used as a visitor would."""

import time

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import omistat as om
from omistat.reporting.document import cell_text
from pages import adjust_for, column, connected, download, finished, upload

ODD_NAMES = ["<script>alert(1)</script>", "=1+1", "$x^$", "a/b"]
ODD_COLUMN = "<img src=x onerror=alert(2)>"


def odd_study():
    adata = om.sim.microbiome(40, 40)
    names = adata.var_names.to_numpy(object, copy=True)
    names[adata.var["changed"]] = ODD_NAMES
    adata.var_names = names
    adata.obs[ODD_COLUMN] = adata.obs.pop("sex")
    adata.obs["group"] = adata.obs["group"].cat.rename_categories({"control": "<b>$c^$"})
    return adata


def test_two_visitors_at_once_get_their_own_results(visit, address, tmp_path, monkeypatch):
    first, second = visit(address), visit(address)
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder in folders:
        folder.mkdir()
    taxa, patients = odd_study(), om.sim.survival(60, 12, n_signal=4)
    patients.obs["event"] = patients.obs["event"].map({0: "Alive", 1: "Dead"})
    upload(first, folders[0], taxa, "=1+1 $x^$ 'a'.csv")
    expect(connected(second).locator("#overview")).to_contain_text("Upload a table")
    upload(second, folders[1], patients)

    first.select_option("#caft_test", "group")
    first.select_option("#caft_reference", "case")
    adjust_for(first, "caft", ODD_COLUMN)
    second.select_option("#method", "survbal")
    second.select_option("#survbal_time", "time")
    second.select_option("#survbal_event", "event")
    second.select_option("#survbal_event_value", "Dead")
    first.click("#run")
    second.click("#run")

    om.tl.caft(taxa, "group", adjust=ODD_COLUMN, reference={"group": "case"})
    om.tl.survbal(patients, "time", "event", event_value="Dead")
    assert finished(first) == om.get.findings(taxa)
    assert finished(second) == om.get.findings(patients)

    table = pd.read_csv(download(first, "table", folders[0]), sep="\t", index_col=0)
    expected = om.get.caft_df(taxa).sort_values("pvalue", kind="stable")
    assert list(table.index) == [name.replace("=1+1", "'=1+1") for name in expected.index]
    np.testing.assert_allclose(table[["log2fc", "pvalue"]], expected[["log2fc", "pvalue"]])
    assert list(ad.read_h5ad(download(first, "container", folders[0])).var_names) == list(
        taxa.var_names
    )
    table = pd.read_csv(download(second, "table", folders[1]), sep="\t", index_col=0)
    assert table["side"].to_dict() == om.get.survbal_df(patients)["side"].to_dict()
    saved = ad.read_h5ad(download(second, "container", folders[1])).uns["survbal"]
    for name in ("coef", "pvalue", "cindex", "community_pvalue"):
        assert saved[name] == pytest.approx(patients.uns["survbal"][name])
    report = download(second, "report", folders[1]).read_text("utf-8")
    assert "MiRKAT-S" in report
    assert "CAFT" not in report

    first.get_by_role("tab", name="Table").click()
    for name in ODD_NAMES:
        expect(first.locator("#grid").get_by_text(name, exact=True)).to_be_visible()
    first.get_by_role("tab", name="Methods and Python").click()
    monkeypatch.chdir(folders[0])
    exec(first.locator("#python").inner_text(), names := {})
    np.testing.assert_allclose(
        om.get.caft_df(names["data"])["pvalue"].sort_values(), expected["pvalue"]
    )


def test_errors_appear_beside_their_input(visit, address, tmp_path, scratch):
    page = connected(visit(address))
    page.click("#run")
    expect(page.locator("#problem_run")).to_contain_text("Give the data first")

    bad = {"name": "<b>bad.csv", "mimeType": "text/csv", "buffer": b"\x89PNG\r\n\x1a\n\0\0\0\0"}
    page.set_input_files("#table", bad)
    expect(page.locator("#problem_table")).to_contain_text("<b>bad.csv")
    expect(page.locator("#problem_table")).not_to_contain_text(str(scratch))
    page.set_input_files("#table", bad | {"buffer": bytes(1_100_000)})
    expect(page.locator(".too-large:visible")).to_contain_text("larger than 1 MB")

    adata = om.sim.microbiome(20, 15)
    adata.obs["site"] = "one"
    upload(page, tmp_path, adata)
    expect(page.locator(".problem:visible")).to_have_count(0)
    page.click("#run")
    expect(page.locator("#problem_caft_test")).to_contain_text("Choose one")
    page.select_option("#caft_test", "group")
    adjust_for(page, "caft", "site")
    page.click("#run")
    expect(page.locator("#problem_caft_adjust")).to_contain_text("'site' is constant")

    short = adata.obs.iloc[1:].rename_axis("sample").to_csv().encode()
    page.set_input_files("#metadata", bad | {"buffer": short})
    expect(page.locator("#problem_metadata")).to_contain_text("absent from a file: Leave them out")
    expect(page.locator("#problem_table")).to_be_empty()
    page.select_option("#read_missing", "drop")
    expect(page.locator("#overview")).to_contain_text("19 samples")
    expect(page.locator("#overview .warning")).to_contain_text(adata.obs_names[0])
    page.select_option("#read_rank", "genus")
    expect(page.locator("#problem_read_rank")).to_contain_text("no taxonomy")


def test_a_long_run_shows_progress_and_can_be_cancelled(visit, address):
    page = connected(visit(address))
    page.select_option("#origin", "caft")
    expect(page.locator("#caft_test")).to_have_value("group")
    page.click("#more_options summary")
    page.select_option("#caft_mode", "published")
    page.fill("#caft_n_boot", "20000")
    page.keyboard.press("Tab")
    page.click("#run")
    expect(page.locator("#status progress[value]")).to_be_visible()
    page.click("#cancel")
    expect(page.locator("#status")).to_have_text("Cancelled.")
    expect(page.locator("#run")).to_be_enabled()


def test_ascend_on_two_uploaded_tables(visit, address, tmp_path):
    mdata = om.sim.two_tier(300, 10, 5, sparsity=0.6)
    page = connected(visit(address))
    page.click("#more_files summary")
    page.select_option("#read_samples", "rows")
    for name, tier in (("table", "foreground"), ("second", "background")):
        mdata[tier].to_df().to_csv(tmp_path / f"{tier}.csv")
        page.set_input_files(f"#{name}", tmp_path / f"{tier}.csv")
        expect(page.locator("#overview")).to_contain_text(f"{mdata[tier].n_vars} features")
    page.select_option("#method", "ascend")
    page.select_option("#ascend_foreground", "table")
    page.select_option("#ascend_background", "second table")
    page.click("#run")
    om.tl.ascend(mdata, "background", "foreground")
    assert finished(page) == om.get.findings(mdata)
    assert download(page, "container", tmp_path).name.endswith("-result.h5mu")


def test_files_go_when_their_visitor_leaves(visit, address, tmp_path, scratch):
    page = visit(address)
    upload(page, tmp_path, om.sim.microbiome(10, 12), "private.csv")
    (kept,) = scratch.rglob("private.csv")
    page.close()
    for _ in range(600):
        if not kept.exists():
            break
        time.sleep(0.05)
    assert not kept.exists()


def test_the_reports_table_sorts_and_filters(visit, tmp_path):
    adata = odd_study()
    om.tl.caft(adata, "group", min_prevalence=0.5)
    page = visit(om.report(adata, tmp_path / "report.html").as_uri())
    table = om.get.caft_df(adata)
    assert table["pvalue"].hasnans
    for ascending in (True, False):
        page.get_by_role("button", name="pvalue").click()
        expected = table["pvalue"].sort_values(ascending=ascending)
        assert column(page, "pvalue").all_inner_texts() == list(map(cell_text, expected))
    page.get_by_label("Filter by qvalue").fill("0.05")
    assert set(column(page, "feature").all_inner_texts()) == set(table.query("significant").index)
    page.get_by_label("Filter by qvalue").fill("")
    page.get_by_label("Filter rows").fill("<script")
    assert column(page, "feature").all_inner_texts() == ODD_NAMES[:1]


def test_the_reports_filter_finds_the_last_of_many_genes(visit, tmp_path):
    adata = om.sim.factor_expression(12, 3000, n_factors=0)
    om.tl.famt(adata, "group")
    page = visit(om.report(adata, tmp_path / "report.html").as_uri())
    last = om.get.famt_df(adata)["pvalue"].idxmax()
    page.get_by_label("Filter rows").fill(last)
    assert last in column(page, "feature").all_inner_texts()
