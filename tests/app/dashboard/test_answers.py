"""Recommendations, labelling, filters, findings and changes, each from the page alone."""

import re
from urllib.parse import parse_qs
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.app.dashboard.pages import ON_SQLITE, button, drop, field, link, pick, read_tables, region, started_job
from tests.processes import wait_for
from tests.services import FILMS_MAPPING, few_labels, small_job
from tests.stencil_tables.shop import make_shop

pytestmark = ON_SQLITE


@pytest.fixture
def catalogue(service):
    graph = service.upload_tables(mapping=FILMS_MAPPING + "    attributes: [director]")
    return service.train({"graph_id": graph["id"], "name": uuid4().hex, "config": {"preset": "fast"}})


def test_from_a_database_to_explained_recommendations_on_a_phone(service, visitor, tmp_path):
    make_shop(f"sqlite:///{tmp_path}/shop.sqlite")
    visitor.page.set_viewport_size({"width": 360, "height": 740})
    page = visitor.open(service, "/#/new")
    drop(page, {"shop.sqlite": (tmp_path / "shop.sqlite").read_bytes()})
    expect(page.get_by_role("list", name="Why this draft")).to_be_visible()
    read_tables(page)
    field(page, "Recommend").select_option(label="product for each customer")
    page.get_by_role("radio", name="Fast").check()
    button(page, "Start training").click()
    job_id = started_job(page)
    link(page, "See recommendations").click()
    pick(page, "Search for a customer", "ann lee")
    repeats, discoveries = (page.get_by_role("list", name=name).locator("> li") for name in ("Repeats", "Discoveries"))
    expect(discoveries.first.get_by_role("list", name="Path by").first).to_contain_text("Ann Lee")
    ann = parse_qs(page.url.partition("?")[2])["node"][0]
    everything = service.get(f"/recommend/{ann}", params={"job": job_id, "k": 1000}).json()["recommendations"]
    had = {one["name"] for one in everything if one["repeat"]}
    assert set() < set(repeats.locator("header a").all_inner_texts()) <= had
    assert not had & set(discoveries.locator("header a").all_inner_texts())
    expect(page.get_by_role("table", name="Repeats and discoveries")).to_contain_text("what each had before")
    items = page.get_by_role("region", name="Recommended").locator(".entries > li")
    items.last.locator("summary").click()
    page.wait_for_url(re.compile("why="))
    page.goto(page.url.replace("/#", "/?pasted#"))
    expect(items.last.locator("details[open] summary")).to_be_in_viewport()
    pick(page, "Add a product to the basket", first := items.first.get_by_role("link").first.inner_text())
    expect(button(page, f"Remove {first}")).to_be_visible()
    expect(items.first.get_by_role("link").first).not_to_have_text(first)
    expect(region(page, "Is it any good?")).to_contain_text("the most popular")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    pick(page, "Search for a customer", "ann lee")
    expect(link(page, "Recommend for the basket")).to_be_visible()
    link(page, "Overview").click()
    link(page, "Recommend").click()
    button(page, f"Remove {first}").press("Enter")
    expect(region(page, "Or for a basket").locator(":scope:focus-within")).to_be_visible()


def test_labels_that_are_given_on_the_page_are_saved_and_scored(service, visitor):
    body = small_job(preset="fast", steps=0)
    papers = body["graph"]["nodes"]["paper"]
    truth = dict(zip(papers["names"], papers.pop("labels"), strict=True))
    job_id = service.train(body)
    page, given = visitor.open(service, f"/#/jobs/{job_id}/labels"), {}
    rows = page.get_by_role("list", name="Nodes").get_by_role("listitem")
    for _ in range(14):
        expect(rows).to_have_count(10)
        name = next(name for name in rows.get_by_role("link").all_inner_texts() if name not in given)
        given[name] = truth[name]
        pick(page.get_by_role("form", name=f"Label of {name}", exact=True), "Another class", given[name])
        if len(set(given.values())) > 1:
            expect(link(rows, name)).to_have_count(0)
    expect(region(page, "Are the predictions any good?")).to_contain_text("always the commonest class")
    assert service.get(f"/jobs/{job_id}/labels/my labels").json()["labelled"] == 14
    button(page, "Undo").click()
    wait_for(lambda: service.get(f"/jobs/{job_id}/labels/my labels").json()["labelled"] == 13)
    link(page, "Likely").click()
    field(page, "Class").select_option(label := given[name])
    expect(rows.first.locator("header small")).to_contain_text(label)
    link(page, "Suspect").click()
    expect(rows.first).to_contain_text("labelled")


def test_a_set_that_waits_for_its_second_class_stays_in_the_list(service, catalogue, visitor):
    page = visitor.open(service, f"/#/jobs/{catalogue}/labels?set=mood")
    pick(page.get_by_role("form", name="Label of Film 0", exact=True), "Another class", "happy")
    pick(page, "Name of a new set", "pace")
    field(page, "Label set").select_option("mood")
    expect(button(page, "Remove Film 0: happy")).to_be_visible()


@pytest.mark.long
def test_the_graphs_labels_are_corrected_and_sets_of_numbers_are_made_and_deleted(service, catalogue, visitor):
    def known(node):
        answer = service.get(f"/classify/{node}", params={"job": catalogue, "label_set": "corrected"})
        return answer.is_success and sorted(answer.json()["known_labels"])

    page = visitor.open(service, f"/#/jobs/{catalogue}/labels?list=suspect")
    pick(page, "Search nodes", "Film 1")
    choices = page.get_by_role("form", name="Label of Film 1", exact=True)
    button(choices, "Comedy").click()
    wait_for(lambda: known("001") == ["Comedy", "Drama", "War"])
    button(page, "Undo").click()
    wait_for(lambda: known("001") == ["Drama", "War"])
    button(choices, "War").click()
    wait_for(lambda: known("001") == ["Drama"])
    expect(page.get_by_role("group", name="Not saved yet")).to_have_count(0)
    link(page, "Explore").click()
    expect(page.get_by_role("list", name="Legend")).to_contain_text("War(15)")
    expect(page.get_by_role("complementary").get_by_role("link").nth(1)).to_have_text(re.compile(r"Film 1\s*Drama$"))

    link(page, "Labels").click()
    field(page, "It holds").select_option("number")
    pick(page, "Name of a new set", "rating")
    for number in range(10):
        pick(page.get_by_role("form", name=f"Label of Film {number}", exact=True), "Its number", f"{number}.5")
    expect(region(page, "Are the predictions any good?")).to_contain_text("always the mean")
    assert service.get("/regress/003", params={"job": catalogue}).json()["known_value"] == 3.5
    as_classes = service.client.patch(f"/jobs/{catalogue}/labels/rating", json={"labels": {}, "kind": "class"})
    assert "the set's is 'number'" in as_classes.json()["detail"]
    button(page, "Delete this set…").click()
    button(page, "Delete the set").click()
    expect(field(page, "Label set").get_by_role("option")).to_have_text(["corrected", "graph"])
    assert service.get(f"/jobs/{catalogue}/labels/rating").status_code == 404


def test_nodes_of_one_name_are_told_apart_by_their_ids(service, visitor):
    body = few_labels(small_job(preset="fast", steps=0))
    papers = body["graph"]["nodes"]["paper"]
    papers["names"] = ["Untitled"] * len(papers["ids"])
    job_id, first = service.train(body), papers["ids"][0]
    nearest = service.get(f"/neighbors/{first}", params={"job": job_id}).json()["neighbors"]
    page = visitor.open(service, f"/#/jobs/{job_id}/explore?node={first}")
    expect(region(page, "Neighbours").get_by_role("listitem")).to_contain_text([f"id {one['node']}" for one in nearest])
    link(page, "Labels").click()
    expect(page.get_by_role("list", name="Nodes").get_by_role("listitem").first).to_contain_text(re.compile(r"id \w"))
    link(page, "Inspect").click()
    typical = region(page, "Clusters").get_by_role("listitem").first.get_by_role("link", name="Untitled")
    expect(typical).to_have_text([re.compile(r"Untitled \(id p\d+\)")] * 4)


def test_the_keyboard_keeps_the_active_match_in_view_and_closes_a_filter(service, catalogue, visitor):
    visitor.page.set_viewport_size({"width": 360, "height": 400})
    page = visitor.open(service, f"/#/jobs/{catalogue}/explore?node=000")
    field(page, "Search nodes").fill("Film")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(9)
    page.keyboard.press("ArrowUp")
    expect(page.get_by_role("listbox").get_by_role("option").last).to_be_in_viewport(ratio=0.9)
    button(page, "Add a filter").press("Enter")
    field(page, "Value").press("Escape")
    expect(field(page, "Value")).to_have_count(0)
    expect(button(page, "Add a filter")).to_be_focused()


def test_filters_content_clusters_duplicates_and_outliers(service, catalogue, visitor):
    page = visitor.open(service, f"/#/jobs/{catalogue}/explore?node=000")
    button(page, "Add a filter").click()
    pick(page, "Value", "D3")
    expect(region(page, "Neighbours").get_by_role("listitem")).to_have_count(8)
    button(page, "Remove director is D3").click()
    for director in "D0", "D3":
        button(page, "Add a filter").click()
        field(page, "Condition").select_option("ne")
        field(page, "Value").fill(director.lower())
        suggestions = page.get_by_role("group", name="Suggestions").get_by_role("button")
        expect(suggestions).to_have_text([f"{director}8"])
        with page.expect_response("**/neighbors") as reply:
            suggestions.click()
    directors = {one["attributes"]["director"] for one in reply.value.json()["results"][0]["neighbors"]}
    assert directors
    assert directors.isdisjoint({"D0", "D3"})
    button(page, "Remove director is not D0").click()
    button(page, "Remove director is not D3").click()
    pick(page, "Search nodes", "tank w4")
    expect(region(page, "Matches of the text").get_by_role("link").first).to_contain_text(re.compile("Film (4|19|34)"))
    link(page, "Inspect").click()
    expect(region(page, "Clusters")).to_contain_text(re.compile(r"plot: tank\s*.3.0"))
    link(page, "Likely duplicates").click()
    expect(region(page, "Likely duplicates")).to_contain_text("There are none.")
    copy = {"files": ("new.csv", "id,title,director,actors,plot\n900,Film 20.,D2,A2,tear w5\n")}
    extended = service.until_ended(service.post(f"/jobs/{catalogue}/extend", files=copy).json()["id"])["id"]
    page = visitor.open(service, f"/#/jobs/{extended}/inspect?show=duplicates")
    expect(region(page, "Likely duplicates").get_by_role("listitem").first).to_contain_text("Both have")
    link(page, "Outliers").click()
    expect(region(page, "Outliers").get_by_role("listitem").first).to_contain_text("Unlike")


@pytest.mark.long
def test_a_bad_update_is_mended_and_only_a_jobs_own_past_is_deleted(service, catalogue, visitor, tmp_path):
    name = service.job(catalogue)["name"]
    other = service.train({"graph_id": service.upload_tables()["id"], "name": name, "config": {"preset": "fast"}})
    page = visitor.open(service, f"/#/jobs/{catalogue}/changes")
    link(page, f"Superseded: job {other[:6]} answers for this name").click()
    expect(page.get_by_text("Superseded")).to_have_count(0)
    link(page, "Changes").click()

    table = tmp_path / "films.csv"
    table.write_text("id,title\n001,One\n002,Two,and,more\n")
    page.get_by_label("files here").set_input_files(table)
    button(page, "Send the rows").click()
    problem = region(page, "New or changed rows").get_by_role("alert")
    expect(problem).to_contain_text("films.csv")
    visitor.refusals = ["ERR_UPLOAD_FILE_CHANGED"]
    table.write_text("id,title\n001,One\n")
    button(page, "Send the rows").click()
    expect(problem).to_contain_text("has changed or moved since you added it")
    page.get_by_label("files here").set_input_files(table)
    button(page, "Send the rows").click()
    update = started_job(page)

    link(page, "Changes").click()
    button(page, "Delete the jobs before this one").click()
    expect(page.get_by_role("dialog").get_by_label(other[:6])).to_be_checked()
    expect(page.get_by_role("dialog").get_by_label(catalogue[:6])).not_to_be_checked()
    button(page, "Delete them").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert [job["id"] for job in service.get("/jobs", params={"name": name}).json()["jobs"]] == [update, catalogue]

    visitor.expect_refusals(404)
    service.delete(f"/jobs/{update}").raise_for_status()
    expect(page.get_by_role("heading", level=1)).to_have_text("This job is not here")


def test_a_job_is_updated_a_node_forgotten_and_the_name_rolled_back(service, catalogue, visitor):
    def served(node):
        return service.get(f"/embeddings/{node}", params={"job": name}).json().get("name")

    name = service.job(catalogue)["name"]
    page = visitor.open(service, f"/#/jobs/{catalogue}/changes")
    drop(page, {"films.csv": b"id,title\n001,Renamed\n"})
    button(page, "Send the rows").click()
    started_job(page)
    link(page, "Changes").click()
    pick(page, "Search for a node to forget", "Film 47")
    button(page, "Forget it").click()
    started_job(page)
    link(page, "Delete the earlier jobs").click()
    expect(button(page, "Delete the jobs before this one")).to_be_focused()
    entries = page.get_by_role("list", name="History").get_by_role("listitem")
    history = entries.filter(has=page.get_by_role("link"))
    expect(entries).to_contain_text(["Removed 1 film node and", "Changed", "Trained on"])
    expect(history).to_contain_text(["Answers for the name", "Update", "Training"])
    assert (served("001"), served("047")) == ("Renamed", None)
    visitor.expect_refusals(409)
    button(history.last, "Roll back to it").click()
    expect(page.get_by_role("dialog")).to_contain_text("has forgotten: 1 of the type")
    button(page, "Keep them forgotten").click()
    assert (served("001"), served("047")) == ("Renamed", None)
    button(history.last, "Roll back to it").click()
    button(page, "Roll back and serve them").click()
    expect(history).to_contain_text(["Passed over", "Passed over", "Pinned"])
    expect(entries.first).to_contain_text(re.compile(f"#4.*Rolled back to {catalogue[:6]}.*It passed over #2 and #3"))
    for node in "001", "002":
        labels = {"labels": {node: "seen", "003": "unseen"}}
        service.client.patch(f"/jobs/{name}/labels/mine", json=labels).raise_for_status()
    expect(entries.first).to_contain_text(re.compile("#5.6.*Label set “mine”.*Added 3 labels"))
    assert (served("001"), served("047")) == ("Film 1", "Film 47")
    pick(page, "Search for a node to forget", "Film 46")
    expect(page.get_by_role("dialog")).to_contain_text(f"“{name}” is pinned")
    expect(page.get_by_role("dialog")).to_contain_text("does not erase it from storage")
    button(page, "Keep it").click()
    link(page, "Jobs").click()
    rows = page.get_by_role("list", name="Jobs").get_by_role("listitem").filter(has_text=name)
    expect(rows.filter(has_text="Pinned")).to_contain_text([f"Training {catalogue[:6]}"])
    expect(rows.filter(has_text="Pinned")).to_have_count(1)
    page.go_back()
    button(page, "Delete the jobs before this one").click()
    button(page, "Delete them").click()
    expect(history).to_have_count(1)
    expect(entries.last).to_contain_text(re.compile("since deleted.*Trained on"))
    assert (served("001"), served("047")) == ("Renamed", None)
    expect(region(page, f"History of {name}")).to_be_focused()
    link(page, "Overview").click()
    expect(region(page, "Is it any good?")).to_contain_text("the features alone")
