"""The map, the search box and the node's panel."""

import re

import pytest
from playwright.sync_api import expect

from tests.app.dashboard.pages import ON_SQLITE, button, field, link, pick, region
from tests.processes import wait_for
from tests.services import few_labels, small_job

pytestmark = ON_SQLITE

TITLES = ["Amélie", "Spider-Man", "Ocean's Eleven", "The Dark Knight Rises", "The Dark Knight"]
# Notes what the last frame drew, so that a test clicks on what a user sees.
WATCH_CANVAS = """
const canvas = CanvasRenderingContext2D.prototype, { clearRect, fillText, arc } = canvas;
canvas.clearRect = function (...all) { window.drawn = { names: [], rings: [] }; clearRect.apply(this, all); };
canvas.fillText = function (text, x, y) {
  window.drawn?.names.push([text, x + this.measureText(text).width / 2, y]);
  fillText.call(this, text, x, y);
};
canvas.arc = function (x, y, radius, ...rest) {
  if (radius === 5.5) window.drawn.rings.push([x, y]);
  arc.call(this, x, y, radius, ...rest);
};
"""
CROWDED_MAP = """async () => {
  const { Scatter } = await import("./assets/explore/scatter.js");
  const box = document.body.appendChild(document.createElement("div"));
  Object.assign(box.style, { position: "fixed", inset: 0, zIndex: 9, width: "328px", height: "248px" });
  const grid = d3.cross(d3.range(0, 201, 10), d3.range(0, 201, 10));
  const points = grid.map(([x, y]) => ({ node: x === 100 && y === 100 ? "Toy Story 2" : `${x} ${y}`, x, y }));
  const chosen = points.find(({ node }) => node === "Toy Story 2");
  const scatter = new Scatter(box, { onHover() {}, onMoved() {}, onPick: ({ node }) => (window.picked = node) });
  scatter.show([{ points, drawn: points }], null);
  scatter.mark(chosen, points.filter((point) => point !== chosen));
}"""


@pytest.fixture(scope="module")
def titled(service):
    """More papers than the smallest map holds."""
    body = few_labels(small_job(1500, preset="fast", steps=0))
    body["graph"]["nodes"]["paper"]["names"] = TITLES + [f"Paper {n}" for n in range(len(TITLES), 1500)]
    return service.train(body)


@pytest.mark.long
def test_a_click_opens_the_node_whose_ring_or_name_it_is_on(service, titled, visitor):
    visitor.page.add_init_script(WATCH_CANVAS)
    neighbours = service.get("/neighbors/p9", params={"job": titled}).json()["neighbors"]
    other = next(one["label"] for one in service.get("/nodes", params={"job": titled}).json()["nodes"])
    page, canvas = visitor.page, visitor.page.get_by_role("application")

    def drawn(options):
        visitor.open(service, f"/#/jobs/{titled}/explore?node=p9&size=1000{options}")
        page.reload()
        return wait_for(lambda: (frame := page.evaluate("window.drawn")) and len(frame["rings"]) == 10 and frame)

    def opened_by(x, y):
        canvas.click(position={"x": x, "y": y})
        expect(page.get_by_role("heading", level=2)).not_to_have_text("Paper 9")
        return page.get_by_role("heading", level=2).inner_text()

    name, *place = next(one for one in drawn("")["names"] if one[0] != "Paper 9")
    assert opened_by(*place) == name
    for options in "", "&only=none", f"&only=%3D{other}":
        rings = drawn(options)["rings"][::-1]
        gaps = [sorted(abs(complex(x - a, y - b)) for a, b in rings)[1] for x, y in rings]
        x, y = rings[loneliest := gaps.index(max(gaps))]
        assert opened_by(x + min(5, max(gaps) / 3), y) == neighbours[loneliest]["name"]


def test_a_bold_name_wins_over_a_ring_that_lies_under_it(service, visitor):
    """Real layouts seldom do that, so the map is given points that leave the name no free place."""
    visitor.page.add_init_script(WATCH_CANVAS)
    page = visitor.open(service, "/#/new")
    expect(page.get_by_label("files here")).to_be_attached()
    page.evaluate(CROWDED_MAP)
    x, y = wait_for(lambda: page.evaluate("window.drawn?.names.find(([text]) => text === 'Toy Story 2')?.slice(1)"))
    assert min(abs(complex(x - a, y - b)) for a, b in page.evaluate("window.drawn.rings")) < 9
    page.mouse.click(x, y)
    assert page.evaluate("window.picked") == "Toy Story 2"


def test_back_and_a_link_give_the_same_zoom_scroll_and_reason(service, titled, visitor):
    visitor.page.set_viewport_size({"width": 1100, "height": 520})
    visitor.page.add_init_script(WATCH_CANVAS)
    page = visitor.open(service, f"/#/jobs/{titled}/explore?size=1000&node=p9")
    panel, reason = page.get_by_role("complementary"), region(page, "Explanation")

    def rings():
        return [[round(one / 3) for one in ring] for ring in page.evaluate("window.drawn?.rings ?? []")]

    def scrolled():
        return panel.evaluate("panel => panel.scrollTop")

    button(page, "Zoom to the node").click()
    page.wait_for_url(re.compile("zoom="))
    region(page, "Neighbours").get_by_role("button", expanded=False).last.click()
    expect(reason).to_contain_text("What the similarity is made of")
    reason.get_by_role("link", name="Go to").scroll_into_view_if_needed()
    address, top = page.url, scrolled()
    page.reload()
    wait_for(lambda: len(rings()) == 10 and scrolled() == top)
    zoomed = rings()
    assert top > 100

    reason.get_by_role("link", name="Go to").click()
    button(page, "Show the whole map").click()
    page.wait_for_url(lambda url: "zoom=" not in url)
    page.go_back()
    wait_for(lambda: rings() == zoomed and scrolled() == top)

    page.goto(address.partition("&node")[0])
    expect(page.get_by_role("heading", level=2)).to_have_text("Pick a node")
    page.goto(address)
    wait_for(lambda: rings() == zoomed)
    expect(reason.get_by_role("heading").first).to_be_in_viewport()

    link(page, "Inspect").click()
    last = region(page, "Clusters").get_by_role("link").last
    last.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    last.click()
    expect(panel).to_be_visible()
    page.go_back()
    wait_for(lambda: page.evaluate("scrollY") == top > 0)


def test_a_name_is_found_as_people_type_it(service, titled, visitor):
    page = visitor.open(service, f"/#/jobs/{titled}/explore?size=1000")
    for typed, title in zip(("amelie", "spider man", "oceans eleven", "rises", "dark knight"), TITLES, strict=True):
        pick(page, "Search nodes", typed)
        expect(page.get_by_role("heading", level=2)).to_have_text(title)


def test_a_link_shows_the_zoom_the_cluster_and_a_node_outside_the_sample(service, titled, visitor):
    page = visitor.open(service, f"/#/jobs/{titled}/explore?size=1000&colour=cluster&k=4")
    expect(page.get_by_role("list", name="Legend").get_by_role("button")).to_have_count(4)
    sample = {point["node"] for point in service.get(f"/jobs/{titled}/map?size=1000").json()["points"]}
    number = next(n for n in range(1000, 1500) if f"p{n}" not in sample)
    pick(page, "Search nodes", f"Paper {number}")
    expect(page.get_by_text("In the cluster")).to_be_visible()
    button(page, "Zoom to the node").click()
    page.wait_for_url(re.compile("zoom="))
    page.reload()
    tooltip = page.get_by_role("tooltip")
    wait_for(
        lambda: page.get_by_role("application").hover() or f"Paper {number}\n" in "".join(tooltip.all_inner_texts())
    )


def test_a_group_holds_every_node_with_its_label(service, films, visitor):
    legend = visitor.open(service, f"/#/jobs/{films}/explore").get_by_role("list", name="Legend")
    expect(legend.get_by_role("button")).to_have_text(["Comedy(16)", "Drama(32)", "War(16)"])


def test_not_yet_linked_is_offered_only_where_edges_join_the_types(service, films, visitor):
    page = visitor.open(service, f"/#/jobs/{films}/explore?node=000&among=director")
    neighbours = region(page, "Neighbours").get_by_role("listitem")
    expect(neighbours).to_have_count(6)
    page.get_by_label("Not yet linked").check()
    expect(neighbours).to_have_count(5)
    field(page, "Type of the neighbours").select_option("film")
    expect(neighbours).to_have_count(10)
    expect(page.get_by_label("Not yet linked")).to_have_count(0)
