"""The dashboard from end to end, in a real browser."""

import gzip
import json
import re

from playwright.sync_api import expect

from stencil_tables import parse_mapping
from tests.app.dashboard.pages import ON_SQLITE, button, drop, link, region, started_job
from tests.processes import wait_for
from tests.services import ENDLESS, FILMS, FILMS_MAPPING, LocalService, small_job

pytestmark = ON_SQLITE

MARKUP = "<img src=x onerror=alert(1)>"


def graph_ids(service):
    return {graph["id"] for graph in service.get("/graphs?limit=1000").json()["graphs"]}


def test_from_tables_to_an_explanation(service, visitor):
    page = visitor.open(service, "/#/new")
    drop(page, {"films.csv": FILMS.replace(b"Film 6,", f"{MARKUP},".encode())})
    page.get_by_label("Use of genres").select_option("label")
    button(page, "Read the tables").click()
    expect(page.get_by_role("img", name="Schema")).to_contain_text("48 labelled")
    page.get_by_role("checkbox", name=re.compile("^film-director-film.*100% coverage")).check()
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_text("More settings").click()
    page.get_by_label("steps").fill("5")
    expect(page.get_by_role("status", name="Estimate")).to_contain_text("MB")
    button(page, "Start training").click()
    job_id = started_job(page)
    expect(region(page, "Results")).to_contain_text("Micro-F1")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("img", name=re.compile("Loss: .* at step 5"))).to_be_visible()

    page.get_by_role("link", name="Explore").click()
    expect(page.get_by_role("list", name="Legend")).to_contain_text("Comedy(16)")
    page.keyboard.press("/")
    page.keyboard.type("ONERROR")
    expect(page.get_by_role("listbox").get_by_role("option")).to_contain_text([MARKUP])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=2)).to_have_text(MARKUP)
    expect(region(page, "Predicted class").get_by_role("listitem").first).to_contain_text("Comedy")
    region(page, "Neighbours").get_by_role("button", name="Film 42").press("Enter")
    path = page.get_by_role("list", name="Path by film-director-film").get_by_role("link")
    expect(path).to_have_text([MARKUP, "D0", "Film 42"])

    page.reload()  # the address holds all of it
    expect(path).to_have_text([MARKUP, "D0", "Film 42"])
    button(page, "Zoom to the node").click()
    tooltip = page.get_by_role("tooltip")
    wait_for(lambda: page.get_by_role("application").hover() or tooltip.all_inner_texts() == [f"{MARKUP}\nComedy"])
    expect(page.locator("main img")).to_have_count(0)
    service.delete(f"/jobs/{job_id}").raise_for_status()


def test_errors_appear_beside_their_causes_and_leave_no_graph(service, visitor):
    visitor.expect_refusals(422)
    before = graph_ids(service)
    page = visitor.open(service, "/#/new")
    drop(page, {"films.csv": FILMS, "films.yaml": FILMS_MAPPING.replace("name: title", "name: titel").encode()})
    button(page, "Read the tables").click()
    expect(page.get_by_role("group", name="films.csv").get_by_role("alert")).to_contain_text("'titel'")

    page.get_by_label("Use of titel").select_option("")
    button(page, "Edit as YAML").click()
    written = page.get_by_label("Mapping as YAML").input_value()
    assert parse_mapping(written) == parse_mapping(FILMS_MAPPING.replace("name: title", ""))
    button(page, "Read the tables").click()
    page.get_by_label("Your own metapath").fill("film-studio-film")
    button(page, "Add").click()
    expect(region(page, "Metapaths").get_by_role("alert")).to_contain_text("'studio'")
    page.get_by_text("More settings").click()
    page.get_by_label("dimensions").fill("1")
    expect(region(page, "Training").get_by_role("alert")).to_contain_text("config.dimensions")
    expect(page.get_by_label("dimensions")).to_have_attribute("aria-invalid", "true")
    expect(button(page, "Start training")).to_be_disabled()

    page.get_by_role("link", name="Jobs").click()
    wait_for(lambda: graph_ids(service) <= before)


def test_a_job_file_is_watched_cancelled_compared_and_deleted(service, films, visitor):
    body = small_job(name="endless", **ENDLESS) | {"metapaths": ["PVP"]}
    # As floats, these two ids would be one.
    body["graph"]["edges"][1]["target"][:2] = 2**53, 2**53 + 1
    page = visitor.open(service, "/#/new")
    drop(page, {"job.json.gz": gzip.compress(json.dumps(body).encode())})
    expect(page.get_by_role("img", name="Schema")).to_contain_text("venue14 nodes")
    button(page, "Start training").click()
    job_id = started_job(page)
    try:
        expect(page.get_by_text(re.compile(r"\d (s|min) left"))).to_be_visible()
        expect(page.get_by_role("img", name=re.compile("Loss: .* at step"))).to_be_visible()
        assert service.job(job_id)["metapaths"] == ["paper-venue-paper"]
        button(page, "Cancel").click()
        button(page, "Cancel the job").click()
        expect(page.get_by_text("cancelled", exact=True)).to_be_visible()

        page.get_by_role("link", name="Compare").click()
        page.get_by_label("Choose the second job").select_option(films)
        expect(page.get_by_role("row", name="preset default fast")).to_be_visible()

        page.get_by_role("link", name="Jobs").click()
        row = page.get_by_role("listitem").filter(has=page.locator(f'[href$="{job_id}"]'))
        button(row, "Delete").click()
        button(page, "Delete the job").click()
        expect(row).to_have_count(0)
        assert service.get(f"/jobs/{job_id}").status_code == 404
    finally:
        service.delete(f"/jobs/{job_id}")  # or it would hold up the worker that other tests share


def test_awkward_ids_and_clusters_on_a_dark_phone(service, awkward, visitor):
    visitor.page.set_viewport_size({"width": 360, "height": 740})
    visitor.page.emulate_media(color_scheme="dark")
    page = visitor.open(service, f"/#/jobs/{awkward.id}/explore?k=3")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.get_by_role("list", name="Legend").get_by_role("button")).to_have_count(3)
    for node in "a b?#%2F", "x" * 3000:
        page.get_by_label("Search nodes").fill(node[:20])
        page.get_by_label("Search nodes").press("Enter")
        expect(page.get_by_role("heading", level=2)).to_have_text(node)
    page.get_by_label("Type of the neighbours").select_option("tag")
    neighbours = region(page, "Neighbours").get_by_role("button")
    expect(neighbours).to_have_count(3)
    neighbours.first.click()
    expect(page.get_by_role("list", name="Path by paper-tag")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_empty_service_asks_for_its_key_trains_the_example_and_shows_it_to_a_key_that_only_reads(tmp_path, visitor):
    visitor.expect_refusals(401)
    with LocalService(tmp_path, api_keys="secret", read_keys="reader") as locked:
        page = visitor.open(locked)
        page.get_by_label("API key", exact=True).fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That key was refused.")
        page.get_by_label("API key", exact=True).fill("secret")
        page.keyboard.press("Enter")
        button(page, "Train the example").click()
        button(page, "Export").click()
        with page.expect_download() as download:
            button(page, "Download").click()
        assert download.value.suggested_filename == "synthetic-example.paper.csv"
        assert len(download.value.path().read_text().splitlines()) == 1 + 300

        job_id = started_job(page)
        full = {"Authorization": "Bearer secret"}
        locked.post(f"/jobs/{job_id}/map", params={"size": 1000}, headers=full).raise_for_status()
        visitor.expect_refusals(401, 404)
        button(page, "Forget the API key").click()
        page.get_by_label("API key", exact=True).fill("reader")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Read only")).to_be_visible()
        link(page, "Explore").click()
        expect(region(page, "Map")).to_contain_text("300 nodes")
        link(page, "Inspect").click()
        expect(page.get_by_role("alert")).to_contain_text("your key only reads")
        link(page, "Labels").click()
        link(page, "Suspect").click()
        expect(page.get_by_role("list", name="Nodes").get_by_role("listitem")).to_have_count(10)
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
        link(page, "Changes").click()
        expect(page.get_by_role("list", name="History")).to_contain_text("Training")
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
        page.goto("about:blank")  # or it would poll a server that has stopped


def test_the_api_page_loads_offline(service, visitor):
    expect(visitor.open(service, "/docs").get_by_text("/example", exact=True)).to_be_visible()


def test_the_policy_allows_only_the_services_own_files(service):
    policy = service.get("/").headers["Content-Security-Policy"]
    sources = {source for directive in policy.split("; ") for source in directive.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert {source for source in sources if not source.startswith("'sha256-")} == {"'none'", "'self'", "'script'"}
