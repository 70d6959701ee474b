"""What a visitor does on the page."""

from playwright.sync_api import expect


def connected(page):
    expect(page.locator("#overview")).not_to_be_empty()
    return page


def upload(page, folder, adata, table="counts.csv"):
    adata.to_df().rename_axis("sample").to_csv(folder / table)
    adata.obs.rename_axis("sample").to_csv(folder / "samples.csv")
    connected(page).set_input_files("#table", folder / table)
    expect(page.locator("#overview")).to_contain_text(f"{adata.n_vars} features")
    page.set_input_files("#metadata", folder / "samples.csv")
    expect(page.locator("#overview")).to_contain_text("Read as")


def adjust_for(page, method, column):
    page.locator(f"#{method}_adjust").get_by_label(column, exact=True).check()


def type_in(page, selector, text):
    page.fill(selector, text)
    page.keyboard.press("Tab")


def finished(page):
    page.locator("#results .finding, .problem:visible").first.wait_for(timeout=300_000)
    assert page.locator(".problem:visible").all_inner_texts() == []
    return page.locator("#results .finding p").all_inner_texts()


def download(page, name, folder):
    expect(page.locator(f"#save_{name}")).not_to_have_attribute("href", "")
    return saved(page, page.locator(f"#save_{name}"), folder)


def saved(page, link, folder):
    with page.expect_download() as started:
        link.click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def column(page, name):
    page.locator("results-table th").first.wait_for()
    headers = page.locator("results-table th").all_inner_texts()
    return page.locator(f"results-table tbody td:nth-child({headers.index(name) + 1})")
