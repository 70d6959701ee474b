"""Every remedy that a message gives can be followed on the page."""

import tarfile

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import omistat as om
from pages import column, connected, download, finished, type_in, upload

pytestmark = pytest.mark.filterwarnings("ignore::omistat.AnalysisWarning")


def follow(page, label, action):
    """Do what the problem on view says, in the field that it names."""
    expect(page.locator(".problem:visible")).to_contain_text(f"“{label}")
    field = page.get_by_label(label, exact=True)
    expect(field).to_be_visible()
    action(field)
    page.keyboard.press("Tab")
    expect(page.locator(".problem:visible")).to_have_count(0)


def test_files_that_need_a_choice(visit, address, tmp_path):
    counts = om.sim.microbiome(12, 15).to_df().rename_axis("sample")
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        counts.iloc[:, :14].to_excel(book, sheet_name="pilot")
        counts.to_excel(book, sheet_name="main")
    counts.add_prefix("é").iloc[:, :13].to_csv(tmp_path / "windows.csv", encoding="cp1252")
    (tmp_path / "otus.shared").write_text(
        "label\tGroup\tnumOtus\tOtu1\tOtu2\n0.01\ta\t2\t1\t2\n0.03\ta\t2\t3\t4\n0.03\tb\t2\t5\t6\n"
    )
    page = connected(visit(address))
    for name, label, action, shown in [
        ("windows.csv", "Text encoding", lambda f: f.select_option("cp1252"), "13 features"),
        ("book.xlsx", "Workbook sheet with the table", lambda f: f.fill("main"), "15 features"),
        ("otus.shared", "mothur label", lambda f: f.fill("0.03"), "2 samples and 2 features"),
    ]:
        if name == "otus.shared":
            type_in(page, "#read_sheet", "")
        page.set_input_files("#table", tmp_path / name)
        expect(page.locator(".problem:visible")).to_contain_text(name)
        follow(page, label, action)
        expect(page.locator("#overview")).to_contain_text(shown)


def test_blanks_for_zeros_and_an_empty_sample(visit, address, tmp_path):
    adata = om.sim.microbiome(20, 15)
    adata.X = np.where(adata.X == 0, np.nan, adata.X)
    adata.X[3] = 0
    page = visit(address)
    upload(page, tmp_path, adata)
    page.select_option("#caft_test", "group")
    for label, action in [
        ("Blank cells are", lambda field: field.select_option("zero")),
        ("Leave out samples with fewer reads than", lambda field: field.fill("1")),
    ]:
        page.click("#run")
        follow(page, label, action)
        expect(page.locator("#caft_test")).to_have_value("group")
    expect(page.locator("#overview")).to_contain_text("19 samples")
    page.click("#run")
    assert "tested taxa" in finished(page)[0]


def test_each_pair_of_levels_can_be_chosen(visit, address, tmp_path):
    adata = om.sim.microbiome(45, 30)
    adata.obs["site"] = np.where(
        adata.obs["group"] == "case", "tongue", ["gut", "palm", "gut"] * 15
    )
    page = visit(address)
    upload(page, tmp_path, adata)
    page.select_option("#caft_test", "site")
    page.click("#run")
    finished(page)
    page.select_option("#view_pair", "site: tongue vs palm")
    expect(page.locator("#results .finding p").first).to_contain_text("higher in tongue than palm")
    om.tl.caft(adata, contrast=("site", "tongue", "palm"))
    expected = om.get.caft_df(adata).sort_values("pvalue", kind="stable")
    path = download(page, "table", tmp_path)
    assert path.name == "caft-site-tongue-vs-palm-results.tsv"
    np.testing.assert_allclose(pd.read_csv(path, sep="\t")["pvalue"], expected["pvalue"])
    page.set_viewport_size({"width": 1280, "height": 800})
    page.get_by_role("tab", name="Table").click()
    expect(column(page, "feature").first).to_have_text(expected.index[0])
    expect(column(page, "log2fc").first).to_be_in_viewport(ratio=1)


def test_a_feature_of_another_table_is_tested(visit, address):
    mdata = om.sim.multiomics()
    name = f"metabolites:{mdata['metabolites'].var_names[0]}"
    page = connected(visit(address))
    page.select_option("#origin", "associate")
    expect(page.locator("#associate_first")).to_have_value("taxa")
    page.select_option("#method", "caft")
    page.select_option("#caft_mod", "taxa")
    type_in(page, "#variables", "metabolites:absent")
    expect(page.locator("#problem_features")).to_contain_text("absent")
    type_in(page, "#variables", name)
    page.select_option("#caft_test", name)
    page.click("#run")
    om.tl.caft(mdata, name, adjust="age", mod="taxa")
    assert finished(page) == om.get.findings(mdata)


def test_reads_become_grouped_topics_and_bins(visit, address, tmp_path):
    community = om.sim.community(om.sim.genomes(3, 3000), 10)
    files = om.sim.reads(community, 600, folder=tmp_path / "reads")
    sheet = pd.DataFrame({"site": ["gut", "skin"] * 5}, index=community.obs_names)
    sheet.to_csv(tmp_path / "sites.csv", index_label="sample")
    page = connected(visit(address))
    page.set_input_files("#table", sorted((tmp_path / "reads").iterdir()))
    page.set_input_files("#metadata", tmp_path / "sites.csv")
    expect(page.locator("#overview")).to_contain_text("2 groups")
    assert page.locator("#files_table li").count() == len(files)
    page.select_option("#method", "topics")
    page.select_option("#topics_group", "site")
    page.click("#more_options summary")
    page.check("#topics_bins")
    page.click("#run")
    assert "3 genomes" in " ".join(finished(page))
    with tarfile.open(download(page, "bins", tmp_path)) as bins:
        assert sum("topic_" in name for name in bins.getnames()) == 3
    page.get_by_role("tab", name="Methods and Python").click()
    expect(page.locator("#python")).to_contain_text("group='site'")
