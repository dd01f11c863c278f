"""A knowledge graph, from a file of triples to its missing links."""

import csv

from playwright.sync_api import expect

from tests.app.dashboard.pages import ON_SQLITE, button, drop, field, link, pick, read_tables, region, started_job
from tests.knowledge import people

pytestmark = ON_SQLITE


def test_from_triples_to_explained_links_and_an_export(service, visitor):
    page = visitor.open(service, "/#/new")
    lines = ["head,relation,tail", *map(",".join, people(120))]
    drop(page, {"facts.csv": "\n".join(lines).encode()})
    read_tables(page)
    expect(field(page, "Recommend").locator("option:checked")).to_have_text("Every relation")
    page.get_by_role("radio", name="Fast").check()
    button(page, "Start training").click()
    job_id = started_job(page)
    verdict = region(page, "Is it any good?")
    expect(verdict).to_contain_text("each relation's commonest answers")
    expect(verdict).to_contain_text("first place scores 100%")
    figures = service.get(f"/jobs/{job_id}/metrics").json()["evaluation_by_relation"]["citizen_of"]
    expect(verdict.get_by_role("row", name="citizen_of")).to_contain_text(f"{figures['mrr']:.1%}")

    link(page, "See recommendations").click()
    field(page, "Relation").select_option("citizen_of")
    pick(page, "Search for a", "person3")
    best = page.get_by_role("list", name="Recommendations").locator("> li").first
    expect(best.get_by_role("link").first).to_have_text("country3")
    expect(best).to_contain_text("born in city3, which is in country3; true in 100%")
    field(page, "Direction").select_option("reverse")
    pick(page, "Search for a", "country4")
    expect(region(page, "? → citizen_of → country4").get_by_role("link").first).to_have_text("person4")

    link(page, "Missing links").click()
    field(page, "Relation").select_option("citizen_of")
    missing = page.get_by_role("list", name="Missing links").locator("> li > header")
    expect(missing.filter(has=link(page, "person7")).first).to_contain_text("→ citizen_of →country7")
    link(page, "Forecast").click()
    expect(region(page, "Ask about the future")).to_contain_text("That takes a table with a time")

    link(page, "Overview").click()
    button(page, "Export").click()
    field(page, "What").select_option(label="Recommendations")
    field(page, "Relation").select_option("citizen_of")
    with page.expect_download() as download:
        button(page, "Download").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert next(row for row in rows if row["node"] == "person3")["recommendation"] == "country3"

    # A fit this small passes too quickly to be watched, so the page is shown the job as it was on its way.
    progress = {"phase": "factorising", "step": 30, "steps": 120, "seconds_left": 20}
    running = service.job(job_id) | {"status": "running", "progress": progress}
    page.route(f"**/jobs/{job_id}", lambda route: route.fulfill(json=running))
    page.reload()
    expect(page.get_by_text("Learning the relations: step 30 of 120")).to_be_visible()
    progress |= {"phase": "ranking", "step": 3, "steps": 12}
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", "3")
    page.goto("about:blank")
    service.delete(f"/jobs/{job_id}").raise_for_status()
