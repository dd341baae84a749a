"""The report in a real browser, checked against the result's own frames."""

from pathlib import Path

import polars as pl
from click.testing import CliRunner
from playwright.sync_api import expect

from swaygraph.api import fit
from swaygraph.cli.main import main
from swaygraph.report import page as report_page
from swaygraph.report.network import Limits
from swaygraph.report.page import write_report

MARKUP = "</script><!--<img src=x onerror=console.log(1)>\"'&amp;{{ 7 }}\u2028Zoë"


def search(page, user):
    page.fill("#search", user)
    page.press("#search", "Enter")
    assert page.text_content("#panel .name") == user


def listed(page, side):
    return page.locator(f"#panel h3:text-matches('^{side} ·') + ul .user").all_text_contents()


def moved_by(edges, user):
    return edges.filter(source=user).sort("weight", descending=True)["target"].to_list()


def test_it_opens_with_the_findings_and_their_tests(opened, result):
    page = opened(result)
    expect(page.locator("h1")).to_contain_text(f"{result.influences['source'].n_unique()} of 200 users")
    for basis, trial in (("logins", "Placebo"), ("cascades", "held-out")):
        card = page.locator(f".finding.{basis}")
        expect(card.locator(".count b")).to_have_text(f"{len(result.influences.filter(basis=basis)):,}")
        expect(card).to_contain_text(result.run[basis]["verdict"])
        expect(card.locator("h4")).to_contain_text(trial)
    expect(page.locator(".accounts")).to_contain_text("No user: 3")


def test_top_influencers_curves_and_seeds(opened, result):
    page = opened(result)
    for basis, measure in (("logins", "loginImpact"), ("cascades", "influenceDegree")):
        best = result.users.top_k(10, by=measure).sort(measure, descending=True)["user"].to_list()
        assert page.locator(f"#influencers .{basis} .user").all_text_contents() == best
        expect(page.locator(f"#targeting .{basis} li", has_text="friend count")).to_be_visible()
    expect(page.locator("#targeting .cascades path.line")).to_have_count(5)
    page.locator("#targeting .cascades svg").hover(position={"x": 45, "y": 100})
    expect(page.locator("#targeting .cascades h4")).to_have_text("The top 1, ranked by")
    seed = page.locator("#seeds .user").nth(9)
    seed.click()
    expect(page.locator("#panel .name")).to_have_text(seed.text_content())


def test_search_and_filters(opened, result):
    page, edges = opened(result), result.influences
    user = edges.filter(pl.col("basis").n_unique().over("source") == 2)["source"].mode().min()
    search(page, user)
    assert listed(page, "Moves") == moved_by(edges, user)
    assert sorted(listed(page, "Moved by")) == sorted(edges.filter(target=user)["source"])
    page.uncheck("input[value=logins]")
    page.fill("#confidence", "0.9")
    assert listed(page, "Moves") == moved_by(
        edges.filter(pl.col("confidence") >= 0.9, basis="cascades"), user
    )
    expect(page.locator("#network .edge.logins")).to_have_count(0)
    page.fill("#search", "nobody")
    expect(page.locator("#matches")).to_have_text("No such user.")


def test_a_node_leads_to_its_user_and_back(opened, result):
    page = opened(result)
    node = page.locator("#network circle").last
    user = node.text_content()
    node.click()
    expect(page.locator("#panel .name")).to_have_text(user)
    page.click("#panel .back")
    expect(page.locator("#panel .name")).to_have_text("The whole site")


def test_markup_in_ids_stays_text_with_cascades_alone(opened, site):
    marked = MARKUP + pl.col("^(source|target|user)$")
    result = fit(
        site.edges.with_columns(marked.name.keep()), traces=site.traces.with_columns(marked.name.keep())
    )
    page = opened(result)
    best = result.users.top_k(1, by="influenceDegree")["user"].item()
    assert page.locator("#influencers .user").first.text_content() == best
    page.fill("#search", "<img")
    expect(page.locator("#matches .user")).to_have_count(8)
    search(page, best)
    assert listed(page, "Moves") == moved_by(result.influences, best)
    expect(page.locator("img, article.logins")).to_have_count(0)


def test_logins_alone_with_integer_ids_on_a_phone(opened, site):
    large = pl.col("^(source|target|user)$").str.strip_prefix("u").cast(pl.Int64) + 2**53
    result = fit(site.edges.with_columns(large), site.logins.with_columns(large))
    page = opened(result)
    page.set_viewport_size({"width": 390, "height": 800})
    odd = result.influences.filter(pl.col("source") % 2 == 1)["source"][0]
    search(page, str(odd))
    assert listed(page, "Moves") == list(map(str, moved_by(result.influences, odd)))
    expect(page.locator("#seeds, article.cascades")).to_have_count(0)
    page.wait_for_timeout(200)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_no_edges_found(opened, site):
    lone_events = site.traces.unique("cascade", maintain_order=True)
    page = opened(fit(site.edges, site.logins.tail(50), lone_events))
    expect(page.locator("h1")).to_have_text("No influence was found among 200 users")
    expect(page.locator(".finding .verdict")).to_have_count(2)
    expect(page.locator("#influencers, #targeting, #seeds")).to_have_count(0)
    search(page, site.edges["source"][0])


def test_a_large_site_says_what_it_left_off_and_takes_requests(opened, result, monkeypatch):
    monkeypatch.setattr(report_page, "_LIMITS", Limits(edges=40, users=5, edges_a_side=2))
    least = result.users.bottom_k(1, by="influenceDegree")["user"].item()
    page = opened(result, users=[least])
    expect(page.locator("#explorer > p")).to_contain_text(f"40 of the {len(result.influences):,} edges")
    search(page, least)


def test_the_command_writes_the_page_that_fit_does(result):
    result.save("result")
    write_report(result, "direct.html")
    run = CliRunner().invoke(main, ["report", "--from", "result", "--out", "result"])
    assert run.exit_code == 0, run.output
    assert Path("result/report.html").read_bytes() == Path("direct.html").read_bytes()
    refused = CliRunner().invoke(main, ["report", "--from", "result", "--user", "nobody"])
    assert "'nobody' is not in the network" in refused.output
