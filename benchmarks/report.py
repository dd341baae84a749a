"""The time to write a result's report, its size, and the time that Chromium takes to show it.

python -m benchmarks.report FOLDER...    (each written by `swaygraph fit --out`)
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.measure import print_table, timed
from benchmarks.reading import in_new_process
from swaygraph.compute import ComputeOptions, open_executor
from swaygraph.result import Result


def write(result, path):
    from swaygraph.report.page import write_report  # `fit` pays for this import too

    with open_executor(ComputeOptions()) as executor:
        write_report(result, path, executor)


def writing(folder, path):
    result = Result.load(folder)
    seconds = timed(write, result, path).seconds
    return {"users": f"{result.network.size:,}", "edges": f"{len(result.influences):,}", "write, s": seconds}


def show(page, path):
    page.goto(path.as_uri())
    page.locator("#panel .name").wait_for()


def showing(path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        return {"MB": path.stat().st_size / 1e6, "open, s": timed(show, page, path).seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.html")
        folders = parser.parse_args().folders
        print_table(
            [{"site": each.name} | in_new_process(writing, each, path) | showing(path) for each in folders]
        )
