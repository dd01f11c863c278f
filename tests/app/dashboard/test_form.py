"""The form for a new job keeps what was entered, and sends what it shows."""

import json
import random
import re

import networkx as nx
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.dashboard.pages import ON_SQLITE, button, drop, field, link, read_tables, region, start
from tests.services import FILMS, FILMS_MAPPING, small_job

pytestmark = ON_SQLITE

OWN = "film-director-film-director-film"
PLAYS = "\n".join(["user,song,plays", *(f"u{n % 11},s{n % 17},{1 + n**3}" for n in range(90))]).encode()
WRONG = {"notes.json": b"{}"}


def ticked(page):
    return set(region(page, "Metapaths").locator(":checked").evaluate_all("boxes => boxes.map((box) => box.value)"))


def add_metapath(page, text):
    field(page, "Your own metapath").fill(text)
    button(page, "Add").click()


@pytest.mark.long
def test_entries_outlast_every_mend(service, visitor):
    page = visitor.open(service, "/#/new")
    drop(page, {"films.csv": FILMS})
    page.get_by_label("Use of genres").select_option("label")
    read_tables(page)
    field(page, "Name").fill("mine")
    page.get_by_role("radio", name="Fast").check()
    add_metapath(page, OWN)

    def all_is_kept():
        expect(field(page, "Name")).to_have_value("mine")
        expect(page.get_by_role("radio", name="Fast")).to_be_checked()
        expect(page.get_by_role("checkbox", name=OWN)).to_be_checked()
        expect(page.get_by_role("img", name="Schema")).to_contain_text("48 labelled")

    all_is_kept()
    button(page, "Change the mapping").click()
    page.get_by_label("Use of plot").select_option("")
    read_tables(page)
    all_is_kept()
    field(page, "Target").select_option("director")
    expect(region(page, "Metapaths")).to_contain_text("Left out. It starts at film")
    field(page, "Target").select_option("film")
    all_is_kept()
    drop(page, WRONG)
    expect(page.get_by_role("alert")).to_contain_text("notes.json")
    button(page, "Remove notes.json").click()
    read_tables(page)
    all_is_kept()
    link(page, "Jobs").click()
    link(page, "New job").first.click()
    all_is_kept()
    page.reload()
    expect(page.get_by_role("note")).to_contain_text("Add films.csv again")
    drop(page, {"films.csv": FILMS})
    read_tables(page)
    all_is_kept()


def test_a_mappings_edits_outlast_a_wrong_mapping_a_mended_file_a_reload_and_starting_over(service, visitor):
    page = visitor.open(service, "/#/new")

    def expect_type(name, file="films.csv"):
        expect(field(page.get_by_role("group", name=file, exact=True), "Each row is one")).to_have_value(name)

    drop(page, {"films.csv": FILMS})
    field(page, "Each row is one").fill("movie")
    drop(page, {"wrong.yaml": b"services: {web: ["})
    expect(page.get_by_role("alert")).to_contain_text("cannot be shown as a form")
    button(page, "Remove wrong.yaml").click()
    expect_type("movie")

    # A copy may come after its original has gone, or before.
    button(page, "Remove films.csv").click()
    drop(page, {"mended.csv": FILMS})
    expect_type("movie", "mended.csv")
    drop(page, {"mended (1).csv": FILMS})
    expect(page.get_by_role("group", name="mended (1).csv")).to_be_visible()
    button(page, "Remove mended.csv").click()
    expect_type("movie", "mended (1).csv")
    button(page, "Start over").click()
    expect(field(page, "Each row is one")).to_have_count(0)
    button(page, "Undo").click()
    expect_type("movie", "mended (1).csv")

    button(page, "Start over").click()
    drop(page, {"films.csv": FILMS, "films.yaml": FILMS_MAPPING.encode()})
    field(page, "Each row is one").fill("picture")
    page.reload()
    drop(page, {"films.csv": FILMS})
    expect(page.get_by_role("note")).to_contain_text("Add films.yaml again")
    drop(page, {"films.yaml": FILMS_MAPPING.encode()})
    read_tables(page)
    expect(page.get_by_role("img", name="Schema")).to_contain_text("picture48 nodes")


@pytest.mark.long
def test_all_that_names_a_type_follows_its_renaming(service, visitor):
    visitor.expect_refusals(422)
    mapping = b"""
    target: song
    predict: user-song
    tables:
      - {file: songs.csv, type: song, id: song, links: {band: band}}
      - {file: plays.csv, source: user, target: song}
    """
    songs = "\n".join(["song,band", *(f"s{n},b{n % 4}" for n in range(17))]).encode()
    page = visitor.open(service, "/#/new")
    drop(page, {"songs.csv": songs, "plays.csv": PLAYS, "plays.yaml": mapping})
    read_tables(page)
    field(page, "Recommend").select_option("band-song")
    add_metapath(page, "song-band-song-user-song")
    expect(field(page, "Your own metapath")).to_have_value("")

    button(page, "Change the mapping").click()
    field(page, "Each row is one").fill("tune")
    page.keyboard.press("Tab")
    expect(field(page, "Target type")).to_have_value("tune")
    button(page, "Change only that field").click()
    expect(field(page, "Target type")).to_have_value("")
    field(page, "Each row is one").fill("song")
    field(page, "Type that band links to").fill("artist")
    field(page, "Target type").fill("")
    field(page, "Target type").press_sequentially("user song")  # which passes through another type's name
    read_tables(page)
    expect(field(page, "Recommend")).to_have_value("artist-user song")
    expect(field(page, "Target").get_by_role("option")).to_have_count(3)
    assert "user song-artist-user song-user-user song" in ticked(page)

    # What YAML has made stale is refused beside its field.
    button(page, "Change the mapping").click()
    button(page, "Edit as YAML").click()
    text = page.get_by_label("Mapping as YAML")
    text.fill(text.input_value().replace("artist", "group"))
    button(page, "Read the tables").click()
    expect(region(page, "Graph").get_by_role("alert")).to_contain_text("'artist'")


def test_a_bad_metapath_in_a_file_takes_no_other_with_it(service, visitor):
    visitor.expect_refusals(422)
    good = ["paper-venue-paper", "paper-author-paper-author-paper"]
    page = visitor.open(service, "/#/new")
    drop(
        page,
        {
            "job.json": json.dumps(
                small_job(name="given") | {"metapaths": [good[0], "paper-city-paper", good[1]]}
            ).encode()
        },
    )
    expect(region(page, "Metapaths")).to_contain_text(re.compile("Left out.*'city'"))
    field(page, "Name").fill("mine")
    drop(page, {"job.json": json.dumps(small_job(name="given") | {"metapaths": good}).encode()})
    expect(region(page, "Metapaths")).not_to_contain_text("Left out")
    job, _ = start(service, page)
    assert (sorted(job["metapaths"]), job["name"]) == (sorted(good), "mine")


def test_a_weight_that_is_typed_again_is_damped_as_before(service, visitor):
    mapping = b"tables: [{file: plays.csv, source: user, target: song, weight: plays, damp: log1p}]"
    page = visitor.open(service, "/#/new")
    drop(page, {"plays.csv": PLAYS, "plays.yaml": mapping})
    field(page, "Weight column").fill("")
    field(page, "Weight column").fill("plays")
    expect(page.get_by_label("Damp large weights")).to_be_checked()
    read_tables(page)
    assert start(service, page)[1]["mapping"]["tables"][0]["damp"] == "log1p"


@pytest.mark.parametrize("keys", [[], ["Enter"]])
def test_what_is_only_typed_is_used(service, visitor, keys):
    page = visitor.open(service, "/#/new")
    drop(page, {"films.csv": FILMS})
    field(page, "Each row is one").fill("movie")
    field(page, "Label column").fill("genres")
    for key in keys:
        page.keyboard.press(key)
    read_tables(page)
    field(page, "Your own metapath").fill(own := OWN.replace("film", "movie"))
    job, graph = start(service, page)
    assert (own in job["metapaths"], graph["nodes"]["movie"]["labelled"]) == (True, 48)


def test_cards_follow_the_tables_after_an_edit(service, visitor):
    page = visitor.open(service, "/#/new")
    drop(page, {"films.csv": FILMS})
    field(page, "Each row is one").fill("movie")
    drop(page, {"plays.csv": PLAYS})
    expect(page.get_by_role("group", name="plays.csv")).to_be_visible()
    button(page, "Remove films.csv").click()
    expect(page.get_by_role("group", name="films.csv")).to_have_count(0)
    drop(page, {"films.csv": FILMS})
    expect(field(page.get_by_role("group", name="films.csv"), "Each row is one")).to_have_value("movie")


def test_training_again_sends_what_the_form_shows(service, visitor):
    first = service.train(small_job(preset="fast", steps=0))
    second = service.train({"start_from": first, "config": {"preset": "default", "dimensions": 64}})
    page = visitor.open(service, f"/#/new?from={second}")
    expect(field(page, "Start from")).to_have_value(first)
    page.get_by_text("More settings").click()
    field(page, "steps").fill("900")
    job, _ = start(service, page)
    assert (job["start_from"], job["config"]["steps"], job["config"]["early_stopping"]) == (first, 900, False)


@pytest.mark.parametrize("name", ["films.xlsx", "club.graphml"])
def test_other_sources_are_drafted_and_read(service, visitor, tmp_path, name):
    (tmp_path / "films.csv").write_bytes(FILMS)
    pd.read_csv(tmp_path / "films.csv").to_excel(tmp_path / "films.xlsx", sheet_name="films", index=False)
    nx.write_graphml(nx.karate_club_graph(), tmp_path / "club.graphml")
    page = visitor.open(service, "/#/new")
    drop(page, {name: (tmp_path / name).read_bytes()})
    read_tables(page)
    expect(page.get_by_role("img", name="Schema")).to_contain_text("48 nodes" if "films" in name else "34 nodes")


class Filling:
    """Someone at the form, and what they have entered so far."""

    def __init__(self, page, rng):
        self.page, self.rng = page, rng
        self.name, self.config, self.ticks, self.plot = "films", {"preset": "default"}, {}, "feature"

    def edit_name(self):
        self.name = f"name {self.rng.randrange(100)}"
        field(self.page, "Name").fill(self.name)

    def edit_preset(self):
        self.config["preset"] = self.rng.choice(["default", "fast", "paper"])
        self.page.get_by_role("radio", name=self.config["preset"].title()).check()

    def edit_setting(self):
        if not field(self.page, "seed").is_visible():
            self.page.get_by_text("More settings").click()
        key = self.rng.choice(["seed", "dimensions", "walks"])
        field(self.page, key).fill("many")
        expect(field(self.page, key)).to_have_attribute("aria-invalid", "true")
        self.config[key] = self.rng.choice([8, 16, 32])
        field(self.page, key).fill(str(self.config[key]))

    def edit_metapath(self):
        add_metapath(self.page, "film-studio-film")
        expect(region(self.page, "Metapaths").get_by_role("alert")).to_contain_text("'studio'")
        own = "film" + "-director-film" * self.rng.randint(2, 4)
        add_metapath(self.page, own)
        expect(field(self.page, "Your own metapath")).to_have_value("")
        self.ticks[own] = self.rng.random() < 0.7
        self.page.locator(f'[value="{own}"]').set_checked(self.ticks[own])

    def edit_mapping(self):
        button(self.page, "Change the mapping").click()
        self.plot = self.rng.choice(["feature", ""])
        self.page.get_by_label("Use of plot").select_option(self.plot)
        field(self.page, "Each row is one").fill("")
        button(self.page, "Read the tables").click()
        expect(self.page.get_by_role("alert")).to_be_visible()
        field(self.page, "Each row is one").fill("film")
        read_tables(self.page)

    def edit_target(self):
        field(self.page, "Target").select_option("director")
        field(self.page, "Target").select_option("film")

    def edit_files(self):
        wrong = self.rng.choice([WRONG, {"plays.csv": PLAYS}])
        drop(self.page, wrong)
        button(self.page, f"Remove {next(iter(wrong))}").click()
        read_tables(self.page)

    def edit_elsewhere(self):
        link(self.page, "Jobs").click()
        self.page.go_back()


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.long)])
def test_after_random_edits_mistakes_and_mends_the_job_sent_is_the_one_on_screen(service, visitor, seed):
    visitor.expect_refusals(422)
    page, rng = visitor.open(service, "/#/new"), random.Random(seed)
    drop(page, {"films.csv": FILMS})
    page.get_by_label("Use of genres").select_option("label")
    read_tables(page)
    user, edits = Filling(page, rng), [name for name in vars(Filling) if name.startswith("edit_")]
    for edit in rng.sample(edits * 2, 2 * len(edits)):
        getattr(user, edit)()
        expect(page.get_by_role("status", name="Estimate")).to_be_visible()
        expect(field(page, "Name")).to_have_value(user.name)
        assert {own: own in ticked(page) for own in user.ticks} == user.ticks
    shown = ticked(page)
    job, graph = start(service, page)
    assert (job["name"], job["target"], set(job["metapaths"])) == (user.name, "film", shown)
    assert {key: job["config"][key] for key in user.config} == user.config
    (table,) = graph["mapping"]["tables"]
    assert (graph["nodes"]["film"]["labelled"], "plot" in json.dumps(table.get("features"))) == (48, bool(user.plot))
