import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.analysis.paths import Adjacency
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.links.path_texts import PathTexts
from stencil_core.links.wording import Wording
from tests.shops import DAY, edges

RELATIONS = {
    "rated": ("user", "film", "ann-Dune bo-Dune bo-Alien cy-Alien di-Alien"),
    "friends": ("user", "user", "ann-bo ann-cy bo-di cy-di"),
    "directed_by": ("film", "director", "Dune-Lynch Alien-Scott"),
    "born_in": ("director", "country", "Lynch-Utopia Scott-Utopia"),
    "follows": ("user", "director", "ann-Scott bo-Scott"),
    "on": ("film", "wish_list", "Dune-bos_list Alien-bos_list"),
    "owns": ("user", "wish_list", "bo-bos_list"),
    "panned_by": ("film", "reviewer", "Dune-Roger Alien-Roger"),
    "stocked_by": ("film", "store", "Dune-Rialto Alien-Rialto"),
    "pays": ("user", "user", "di-ann"),
}
GRAPH = Graph.from_dict(
    {
        "edges": [
            edges(source, target, [pair.split("-") for pair in pairs.split()], relation=name)
            for name, (source, target, pairs) in RELATIONS.items()
        ]
    }
)
RATED, FRIEND = "user-[rated]->film", "user-[friends]-user"
BY, BORN = "film-[directed_by]->director", "director-[born_in]->country"


def there_and_back(*hops):
    return [*hops, *(f"~{hop}" for hop in reversed(hops))]


@pytest.mark.parametrize(
    ("predict", "steps", "start", "item", "text"),
    [
        (RATED, [f"~{RATED}", RATED], "Dune", "Alien", "1 person who rated Dune also rated this"),
        (RATED, [FRIEND, RATED], "ann", "Alien", "2 friends rated this"),
        (RATED, [FRIEND, FRIEND, RATED], "ann", "Alien", "1 person with a friend in common rated this"),
        (RATED, there_and_back(BY, BORN), "Dune", "Alien", "Same country as Dune: Utopia"),
        (RATED, ["user-[follows]->director", f"~{BY}"], "ann", "Alien", "By Scott"),
        (RATED, there_and_back("film-wish_list"), "Dune", "Alien", "Same wish list as Dune"),
        (RATED, there_and_back("film-reviewer"), "Dune", "Alien", "Same reviewer as Dune"),
        (RATED, there_and_back("film-store"), "Dune", "Alien", "Same store as Dune: Rialto"),
        (FRIEND, [FRIEND], "bo", "di", "1 friend in common"),
        ("user-[pays]->user", ["~user-[pays]->user"], "ann", "di", "Linked already, the other way round"),
        ("film-user", [RATED, f"~{RATED}"], "bo", "cy", "1 film linked to related users is also linked to this"),
    ],
)
def test_a_path_is_put_truly_and_names_no_person(predict, steps, start, item, text):
    predicted = resolve_hop(GRAPH, predict)
    hops = [resolve_hop(GRAPH, step[1:]).reverse if step[0] == "~" else resolve_hop(GRAPH, step) for step in steps]
    start_row = GRAPH.nodes[hops[0].step.source_type].ids.index(start)
    item_row = GRAPH.nodes[predicted.step.target_type].ids.index(item)
    (path,), _ = Adjacency(GRAPH).paths(hops, start_row, item_row, 1)
    texts = PathTexts(GRAPH, predicted, Wording.of(GRAPH, predicted))
    assert texts.of(path, 0, np.array([start_row])) == text


@pytest.mark.parametrize(
    ("count", "age", "gap", "text"),
    [
        (1, 0, np.nan, "Bought once, within the last day"),
        (1, 2.9999 * DAY, np.nan, "Bought once, 3 days ago"),
        (2, 0, 40 * DAY, "Bought twice, 40 days apart"),
        (6, 0, 6.9 * DAY, "Bought 6 times, about every 7 days"),
        (90, 0, 0.98 * DAY, "Bought 90 times, about every day"),
    ],
)
def test_a_habit_is_rounded_as_a_person_would(count, age, gap, text):
    assert Wording("customer", "bought").habit(count, age, gap) == text
