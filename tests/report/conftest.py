import shutil

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

from swaygraph.api import fit
from swaygraph.report.page import write_report
from swaygraph.simulation import simulate


@pytest.fixture(scope="package")
def site():
    return simulate(users=200, friends=8)


@pytest.fixture(scope="package")
def result(site):
    no_user = site.traces.head(3).with_columns(user=pl.lit(None, pl.String))
    return fit(site.edges, site.logins, pl.concat([site.traces, no_user]), workers=1)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report. The test fails if the page complains, or asks for anything."""
    page, path, complaints = browser.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))

    def open_report(result, **options):
        write_report(result, path, **options)
        page.goto(path.as_uri())
        page.locator("#panel .name").wait_for()
        return page

    yield open_report
    assert page.locator("svg [d*=NaN], svg [cx=NaN], [style*=nan]").count() == 0
    page.close()
    assert complaints == []
