"""The list of jobs, a job's page and Compare; and all of them through an outage."""

import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.app.dashboard.pages import ON_SQLITE, button, drop, link, pick, region
from tests.processes import paused, wait_for
from tests.services import ENDLESS, FILMS, LocalService, small_job

pytestmark = ON_SQLITE

FOR_PROGRAMS = re.compile(r"GET /|at /names")
CLOSING_IS_ASKED = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"


@pytest.fixture
def endless(service, visitor):
    """Submits jobs that last until the test ends."""
    ids = []
    yield lambda: ids.append(service.submit(small_job(**ENDLESS))) or ids[-1]
    visitor.page.goto("about:blank")  # or it would ask for a job that is gone
    for job_id in reversed(ids):
        service.delete(f"/jobs/{job_id}")


@pytest.mark.long
def test_a_job_is_cancelled_among_many_open_tabs(service, visitor, endless):
    ids = [endless() for _ in range(7)]
    for job_id in ids[1:]:
        tab = visitor.page.context.new_page()
        tab.goto(f"{service.client.base_url}/#/jobs/{job_id}")
        expect(button(tab, "Cancel")).to_be_visible()
    page = visitor.open(service, f"/#/jobs/{ids[0]}")
    button(page, "Cancel").click()
    button(page, "Cancel the job").click()
    expect(page.get_by_text("cancelled", exact=True)).to_be_visible()


def test_a_running_jobs_curve_starts_at_its_first_step(service, visitor, endless):
    service.until(job_id := endless(), lambda job: job["progress"]["step"] > 30)
    page = visitor.open(service, f"/#/jobs/{job_id}")
    expect(page.get_by_role("img", name=re.compile(r"Loss: \S+ at step 1\b"))).to_be_visible()


def test_jobs_of_one_name_are_told_apart_and_compared(service, visitor):
    name, paths = uuid4().hex, ["paper-author-paper", "paper-venue-paper"]
    ids = [service.train(small_job(300, name) | {"metapaths": [path]}) for path in paths]
    page = visitor.open(service)
    rows = page.get_by_role("listitem").filter(has_text=name)
    expect(rows).to_contain_text([re.compile(rf"{job_id[:6]}.*accuracy, clearly beats") for job_id in reversed(ids)])
    expect(rows.filter(has_text="Superseded")).to_contain_text([ids[0][:6]])
    expect(rows.first).not_to_contain_text("Superseded")
    button(rows.first, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text(ids[1][:6])
    button(page, "Keep it").click()
    for job_id in ids:
        page.get_by_label(f"Compare {name} {job_id[:6]}").check()
    link(page, "Compare").click()
    expect(page.get_by_role("status").first).to_contain_text(re.compile(r"in accuracy\W+[\d.]+% against"))
    expect(region(page, "Settings that differ").get_by_role("row").filter(has_text="used")).to_contain_text(paths)
    expect(region(page, "First job")).to_contain_text("the features alone")
    assert len(set(page.get_by_label("Choose the first job").get_by_text(name).all_inner_texts())) == 2

    # The same classes, in the same numbers, on other nodes.
    relabelled = small_job(300, preset="fast", steps=0)
    labels = relabelled["graph"]["nodes"]["paper"]["labels"]
    labels[:] = sorted(labels, reverse=True)
    ids.append(service.train(relabelled))
    visitor.open(service, f"/#/compare?a={ids[0]}&b={ids[2]}")
    expect(page.get_by_text("These do not compare, since they were scored on different labels.")).to_be_visible()
    page.goto("about:blank")
    for job_id in ids:
        service.delete(f"/jobs/{job_id}")


def test_an_export_says_when_it_guards_an_id_and_gives_it_exactly(service, visitor):
    edges = {"source_type": "user", "target_type": "tag", "source": ["-1001", "@ann", "bo"], "target": ["t"] * 3}
    job_id = service.train({"graph": {"edges": [edges]}, "metapaths": ["UTU"], "config": {"preset": "fast"}})
    page = visitor.open(service, f"/#/jobs/{job_id}")

    def downloaded_ids():
        with page.expect_download() as download:
            button(page, "Download").click()
        return {line.split(",")[0] for line in download.value.path().read_text().splitlines()[1:]}

    button(page, "Export").click()
    assert downloaded_ids() == {"-1001", "'@ann", "bo"}
    expect(page.get_by_role("dialog").get_by_role("note")).to_contain_text("formulas")
    page.get_by_label("Exact ids").check()
    assert downloaded_ids() == {"-1001", "@ann", "bo"}


def test_a_pinned_job_is_deleted_from_its_page_which_then_leads_on(service, visitor):
    visitor.expect_refusals(404)
    job_id = service.train(small_job(name=(name := uuid4().hex)))
    service.put(f"/names/{name}", json={"job": job_id}).raise_for_status()
    page = visitor.open(service, f"/#/jobs/{job_id}")
    expect(page.get_by_role("region").first).to_have_accessible_name("Is it any good?")
    button(page, "Delete").click()
    button(page, "Unpin and delete").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    visitor.open(service, f"/#/jobs/{job_id}")
    expect(link(page, "See all jobs")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text(FOR_PROGRAMS)


@pytest.mark.long
def test_every_screen_tells_of_an_outage_and_recovers(tmp_path, visitor):
    visitor.refusals = ["net::ERR_"]
    notice = visitor.page.get_by_role("status").filter(has_text="Trying again")
    with LocalService(tmp_path) as service:
        job_id = service.train(small_job(name="papers"))
        page = visitor.open(service, f"/#/jobs/{job_id}/explore")
        expect(page.get_by_role("list", name="Legend")).to_be_visible()
        with paused(service.process):
            pick(page, "Search nodes", "p17")
            expect(notice).to_be_visible()
        expect(region(page, "Neighbours").get_by_role("listitem")).to_have_count(10)
        expect(notice).to_have_count(0)

        link(page, "Labels").click()
        choice = page.get_by_role("list", name="Nodes").get_by_role("button", pressed=False).first
        link(page, "Suspect").click()
        expect(page.get_by_role("list", name="Nodes")).to_contain_text("labelled")

        def label_and_leave():
            failures = []
            page.on("requestfailed", lambda request: failures.append(request.method))
            choice.click()
            while failures.count("PATCH") < 3:  # as often as other changes are tried
                page.wait_for_event("requestfailed")
            assert page.evaluate(CLOSING_IS_ASKED)
            link(page, "Jobs").click()

        for act, outcome in (
            (label_and_leave, link(page, "papers")),
            (lambda: (link(page, "New job").first.click(), drop(page, {"f.csv": FILMS})), button(page, "Edit as YAML")),
        ):
            service.process.kill()
            act()
            expect(notice).to_be_visible()
            service.start()
            expect(outcome).to_be_visible()
            expect(notice).to_have_count(0)
            wait_for(lambda: not page.evaluate(CLOSING_IS_ASKED))
        assert service.get(f"/jobs/{job_id}/labels/corrected").json()["labelled"] == 60
