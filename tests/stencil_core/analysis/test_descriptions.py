import numpy as np

from stencil_core.analysis.descriptions import describe_clusters
from stencil_core.analysis.titles import distinct_titles


def test_nodes_with_no_traits_are_described_by_those_that_they_link_to(read_rows):
    films = [{"director": f"D{row // 2}", "genre": ["Horror", "Comedy", "War"][row // 40]} for row in range(120)]
    graph, names = read_rows(films, "links: director, features: {genre: category}")
    clusters = np.array([int(director[1:]) // 20 for director in graph.nodes["director"].ids])
    described = describe_clusters(graph, "director", clusters, linked_names={"thing": names})
    assert [one.title for one in described] == ["horror", "comedy", "war"]
    first = described[0].traits[0]
    assert (first.source, first.share, round(first.lift, 6)) == ("thing's genre", 1, 3)


def test_clusters_with_no_traits_at_all_are_named_by_a_member(read_rows):
    graph, _ = read_rows([{"name": name, "shop": "S"} for name in ("Ann", "Bob", "Cy")], "name: name, links: shop")
    described = describe_clusters(graph, "thing", np.array([0, 1, 1]), typical=np.array([0, 1]))
    assert [one.title for one in described] == ["Like Ann", "Like Bob"]


def test_no_two_titles_are_the_same_even_in_another_order():
    phrases = [["a", "b", "c", "d"], ["B", "a", "c", "e"], ["a", "b", "c"], ["a", "b", "c"], [], []]
    assert distinct_titles(phrases, ["Ann"] * 6) == [
        "a, b, c",
        "B, a, e",
        "a, b, like Ann",
        "a, b, like Ann (4)",
        "Like Ann",
        "Like Ann (6)",
    ]
