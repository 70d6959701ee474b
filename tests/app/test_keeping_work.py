"""Results, choices and files stay for as long as they can, and their loss is announced."""

import re

import pandas as pd
from playwright.sync_api import expect

import omistat as om
from pages import adjust_for, connected, download, finished, saved, type_in, upload


def test_results_and_choices_outlive_failures_and_changes(visit, address, tmp_path):
    adata = om.sim.microbiome(30, 25)
    adata.var["genus"] = [f"Genus{i}" for i in range(25)]
    page = visit(address)
    upload(page, tmp_path, adata)
    page.select_option("#caft_test", "group")
    page.select_option("#caft_reference", "case")
    adjust_for(page, "caft", "sex")
    type_in(page, "#caft_fdr", "0.2")
    page.click("#run")
    findings = finished(page)

    page.select_option("#method", "topics")
    type_in(page, "#topics_n_topics", "0")
    page.click("#run")
    expect(page.locator("#run")).to_be_disabled()
    page.select_option("#method", "famt")
    expect(page.locator("#problem_run")).to_contain_text("Topic model: “Topics")
    expect(page.locator("#run")).to_be_enabled()
    assert page.locator("#results .finding p").all_inner_texts() == findings
    assert len(pd.read_csv(download(page, "table", tmp_path), sep="\t")) == 25

    adata.var.to_csv(tmp_path / "taxa.csv", columns=["genus"])
    page.click("#more_files summary")
    page.set_input_files("#taxonomy", tmp_path / "taxa.csv")
    expect(page.locator("#overview")).to_contain_text("Taxonomy: genus")
    for method in ("famt", "caft"):
        page.select_option("#method", method)
        expect(page.locator(f"#{method}_test")).to_have_value("group")
        expect(page.locator(f"#{method}_reference")).to_have_value("case")
        expect(page.locator(f"#{method}_fdr")).to_have_value("0.2")
        expect(page.locator(f"#{method}_adjust").get_by_label("sex")).to_be_checked()
    page.get_by_role("tab", name="Results").click()
    expect(page.locator("#heading")).to_contain_text("before the data changed")
    assert finished(page) == findings

    page.get_by_label("Remove taxa.csv").click()
    expect(page.locator("#files_taxonomy")).to_be_empty()
    expect(page.locator("#overview")).to_contain_text("Read as")
    expect(page.locator("#overview")).not_to_contain_text("Taxonomy")


def test_leaving_asks_and_a_lost_connection_is_announced(visit, address, tmp_path):
    asks = "!dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    page = connected(visit(address))
    page.set_viewport_size({"width": 390, "height": 750})
    assert not page.evaluate(asks)
    page.select_option("#origin", "famt")
    expect(page.locator("#famt_test")).to_have_value("group")
    page.click("#run")
    finished(page)
    expect(page.locator("#results .finding")).to_be_in_viewport()
    assert page.evaluate(asks)

    page.evaluate("Shiny.shinyapp.$socket.close()")
    expect(page.locator("#lost")).to_contain_text("connection to the app was lost")
    assert (
        saved(page, page.get_by_role("link", name="PDF").first, tmp_path).read_bytes()[:4]
        == b"%PDF"
    )
    assert b"<svg" in saved(page, page.get_by_role("link", name="SVG").first, tmp_path).read_bytes()
    page.locator(".enlarge").first.click()
    expect(page.locator("dialog img")).to_have_attribute("src", re.compile("^data:image/svg"))
