from collections import Counter
from itertools import product

import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.triples.holdout import hold_out
from stencil_core.triples.index import TripleIndex
from stencil_core.triples.mining import mine_rules
from stencil_core.triples.rules import NO_HOP, Rules
from stencil_tables import parse_mapping, read_tables
from tests.knowledge import as_graph, random_triples


def walked(index, source, body):
    """The ends of the paths that repeat no entity."""
    edges = list(zip(*(column.tolist() for column in index.edges), strict=True))
    paths = [[source]]
    for hop in body:
        paths = [[*path, end] for path in paths for *key, end in edges if key == [path[-1], hop] and end not in path]
    return [path[-1] for path in paths]


@pytest.mark.parametrize("seed", range(3))
def test_rules_lead_where_a_plain_walk_does(seed):
    index = TripleIndex(Graph.from_dict(as_graph(random_triples(10, 30, ["a", "b"], seed))))
    bodies = [body for length in (3, 1, 2) for body in product(range(4), repeat=length)][seed::2]
    rules = Rules.untried(np.array([[*body, NO_HOP, NO_HOP][:3] for body in bodies]))
    sources = np.arange(index.entity_count)
    found = {tuple(key): count for *key, count in zip(*rules.conclusions(index, sources), strict=True)}
    assert found == Counter(
        (source, rule, end)
        for source in sources
        for rule, body in enumerate(bodies)
        for end in walked(index, source, body)
    )


def test_a_rules_record_counts_the_sources_that_have_the_relation():
    index = TripleIndex(Graph.from_dict(as_graph(random_triples(10, 50, ["a", "b"]))))
    for head, rules in enumerate(mine_rules(index, 0, seed=0)):
        assert len(rules) > 10
        for body, cases, true_cases in zip(rules.bodies[:10], rules.cases, rules.true_cases, strict=False):
            answers = {source: set(walked(index, source, [head])) for source in range(index.entity_count)}
            reached = {
                source: set(walked(index, source, body[body != NO_HOP])) for source in answers if answers[source]
            }
            assert cases == sum(map(len, reached.values()))
            assert true_cases == sum(len(ends & answers[source]) for source, ends in reached.items())


def test_a_held_out_triple_takes_its_whole_row_along(tmp_path):
    rows = [f"{number},c{number},p{number},s{number}" for number in range(300)]
    (tmp_path / "sales.csv").write_text("\n".join(["id,customer,product,seller", *rows]))
    tables = [
        {"file": "sales.csv", "source": "customer", "target": end, "source_type": "customer", "target_type": end}
        for end in ("product", "seller")
    ]
    graph = read_tables(parse_mapping({"tables": tables}), {"sales.csv": tmp_path / "sales.csv"}).graph
    held_out = hold_out(TripleIndex(graph), seed=0)
    assert held_out.evaluated.size > 10
    assert not held_out.known.total_degrees[held_out.evaluated.sources].any()
