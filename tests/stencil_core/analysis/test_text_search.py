import numpy as np
import pytest

from stencil_core.analysis.content import Content
from stencil_core.analysis.explanations import shared_features
from stencil_core.analysis.text_search import TextSearch

KEYWORDS = ["time travel|robot", "martial arts|monk", "time bomb|air travel", "fine arts|martial law", "farm|horse"]
TITLES = {0: "Looper", 2: "In Time", 3: "Amélie", 7: "Gulliver's Travels", 9: "The Dark Knight"}
FILMS = [
    {
        "title": TITLES.get(row, f"Film {row}"),
        "keywords": KEYWORDS[row % 5],
        "director": f"{'ABCDEF'[row % 6] * 3} Smith",
        "duration": 90 + row,
    }
    for row in range(60)
]
KEYWORD_KEYS = [
    "links: director, features: [keywords, duration]",
    "links: director, features: [duration], attributes: [keywords]",
    "links: {director: director, keyword: keywords}, features: [duration]",
]


@pytest.fixture(params=KEYWORD_KEYS)
def read_films(request, read_rows):
    return lambda rows: read_rows(rows, f"name: title, split: {{keywords: '|'}}, {request.param}")


@pytest.mark.parametrize(("text", "first"), [("time travel", 0), ("Martial  Arts", 1), ("horse", 4)])
def test_a_keyword_finds_its_films_first_wherever_the_graph_keeps_it(read_films, text, first):
    graph, names = read_films(FILMS)
    found = TextSearch(graph, "thing", names=names).nearest(text, 12)
    assert {row for row, _ in found} == set(range(first, 60, 5))


def test_a_text_finds_titles_and_linked_names_and_nothing_else(read_films):
    graph, names = read_films(FILMS)
    search = TextSearch(graph, "thing", names=names)
    assert [search.nearest(text)[0].position for text in ("looper", "amelie", "dark knigt", "in time")] == [0, 3, 9, 2]
    assert {row for row, _ in search.nearest("ccc smith", 10)} == set(range(2, 60, 6))
    assert search.nearest("zzz") == search.nearest("") == []


def test_an_extreme_number_does_not_outweigh_one_shared_keyword(read_films):
    films = [film | {"title": f"{chr(0x4E00 + row)}"} for row, film in enumerate(FILMS)]
    films[0] |= {"keywords": "vigilante|bat", "director": "Nolan", "duration": 300}
    films[1] |= {"keywords": "vigilante|spider", "director": "Raimi", "duration": 60}
    films[2] |= {"keywords": "ranch|whisper", "director": "Redford", "duration": 300}
    graph, names = read_films(films)
    content = Content.of(graph, "thing", names=names)
    scores = content.scores(content.rows.take(np.array([0])))
    assert scores[1] > 2 * scores[2] > 0


def test_a_shared_number_says_at_which_end_and_empty_cells_are_not_shared(read_rows):
    rows = [{"duration": 90 + row, "budget": min(row, 25), "country": f"C{row % 9}"} for row in range(40)]
    for row in 38, 39:
        rows[row] |= {"budget": "", "country": "unknown"}
    graph, names = read_rows(rows, "links: country, features: {duration: number, budget: number, country: category}")
    nodes = graph.nodes["thing"]
    assert shared_features(nodes, 38, 39, 5, names) == ["duration: high"]
    assert set(shared_features(nodes, 1, 2, 5, names)) == {"duration: low", "budget: low"}
