"""A question about the future, from two tables to a list of the customers at risk."""

import csv

from playwright.sync_api import expect

from tests.app.dashboard.pages import ON_SQLITE, button, drop, field, link, pick, read_tables, region, started_job
from tests.app.test_forecasts import CHURN, MAPPING, SPEND, day, tables

pytestmark = ON_SQLITE


def test_from_tables_to_the_customers_at_risk_on_a_phone(service, visitor):
    visitor.page.set_viewport_size({"width": 360, "height": 740})
    page = visitor.open(service, "/#/new")
    drop(page, {name: text.encode() for name, text in (tables() | {"shop.yaml": MAPPING}).items()})
    read_tables(page)
    page.get_by_role("radio", name="Fast").check()
    button(page, "Start training").click()
    job_id = started_job(page)
    link(page, "Ask about the future").click()

    visitor.expect_refusals(422)
    page.get_by_label("In the next").fill("900")
    button(page, "Ask").click()
    expect(page.get_by_role("alert")).to_contain_text("at most 100 days")
    page.get_by_label("In the next").fill("30")
    field(page, "Name").fill("churn")
    page.reload()
    expect(page.get_by_label("The question")).to_have_text("Which customer will have no orders in the next 30 days?")
    button(page, "Ask").click()

    backtest = region(page, "Is the forecast any good?")
    expect(backtest).to_contain_text("the time since the latest row")
    told = service.get(f"/jobs/{job_id}/labels/churn", params={"scores": True}).json()
    assert told["outcome"] == CHURN
    expect(backtest).to_contain_text(f"a lift of {told['scores']['lift']:.2f}")
    lift, calibration = backtest.get_by_role("img").all()
    expect(lift.locator("rect")).to_have_count(10)
    expect(lift.locator(".curve")).to_have_count(2)
    expect(calibration.locator("circle")).to_have_count(10)

    likeliest = service.get(f"/jobs/{job_id}/labels/churn/likely", params={"label": "true", "limit": 10}).json()
    nodes = [one["node"] for one in likeliest["nodes"]]
    ranking = page.get_by_role("list", name="Ranking")
    expect(ranking.get_by_role("link")).to_have_text([f"customer {node}" for node in nodes])
    expect(ranking.get_by_role("listitem").first).to_contain_text("order")
    button(page, "Download the list").click()
    with page.expect_download() as download:
        button(page, "Download").click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert (len(rows), [row["node"] for row in rows[:10]]) == (150, nodes)
    assert all(row["reasons"] for row in rows)

    pick(page, "Search for a customer", "c0")
    past = region(page, "One customer")
    expect(past.get_by_role("heading", name="customer c0")).to_be_in_viewport()
    expect(past.get_by_role("list", name="Events").get_by_role("listitem").first).to_contain_text(day(40))
    page.get_by_label("As of").fill(day(20))
    expect(page.get_by_text("these answers are no test of it")).to_be_visible()
    expect(past.locator(".event.later")).to_have_count(5)
    expect(past.locator(".event")).to_have_count(11)
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    link(page, "Ask another").click()
    field(page, "Measure").select_option(label="The total total")
    page.get_by_label("In the next").fill("30")
    button(page, "Add a filter").click()
    field(page, "Attribute").select_option("state")
    pick(page, "Value", "paid")
    field(page, "Name").fill("churn")
    button(page, "Replace it").click()
    expect(backtest).to_contain_text("within their 90% intervals")
    expect(region(page, "The highest").get_by_role("listitem")).to_have_count(10)
    outcome = service.get(f"/jobs/{job_id}/labels/churn").json()["outcome"]
    assert outcome == SPEND | {"where": {"state": {"in": ["paid"]}}}
    button(page, "Delete").click()
    button(page, "Delete it").click()
    expect(button(page, "Ask")).to_be_visible()
    assert service.get(f"/jobs/{job_id}/labels").json()["label_sets"] == []
    page.goto("about:blank")
    service.delete(f"/jobs/{job_id}").raise_for_status()
