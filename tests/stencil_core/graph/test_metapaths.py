from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stencil_core import MetapathError
from stencil_core.graph.metapaths import resolve_metapath, resolve_metapaths
from tests.stencil_core.graphs import PAP, edges, graph_of
from tests.stencil_core.helpers import json_values, refused

PLAIN = graph_of(
    edges("paper", "author", [(0, 0), (1, 0)], relation="by"),
    edges("author", "paper", [(0, 0), (0, 1)], relation="wrote"),
    edges("paper", "venue", [(0, 0)], relation="in"),
    edges("term", "paper", [(0, 1)], relation="of"),
)
TANGLED = graph_of(
    edges("paper", "author", [(0, 0), (1, 0)], relation="by"),
    edges("paper", "author", [(0, 1)], relation="reviewed-by"),
    edges("paper", "paper", [(0, 1)], relation="cites"),
    edges("paper", "pre-print", [(0, 0)]),
    edges("author", "author", [(0, 1)], relation="advises"),
    edges("author", "author", [(1, 0)], relation="advised by"),
    edges("author", "author", [(0, 0)], relation="knows"),
    edges("venue", "paper", [(0, 0)], relation="prints"),
    edges("paper", "venue", [(1, 0)], relation="prints"),
)
RELATIONS = {
    ("paper", "author"): "by",
    ("author", "paper"): "wrote",
    ("paper", "venue"): "in",
    ("venue", "paper"): "in",
    ("paper", "term"): "of",
    ("term", "paper"): "of",
}


@given(st.lists(st.sampled_from(["author", "venue", "term"]), min_size=1, max_size=4))
def test_all_forms_agree(middles):
    types = ["paper", *(kind for middle in middles for kind in (middle, "paper"))]
    initials = "".join(kind[0] for kind in types)
    triples = [(source, RELATIONS[source, target], target) for source, target in pairwise(types)]
    arrows = "paper" + "".join(f"-[{name}]->{target}" for _, name, target in triples)
    forms = [types, " - ".join(types), initials, initials.upper(), "-".join(initials.upper()), triples, arrows]
    assert resolve_metapaths(PLAIN, forms) == [resolve_metapath(PLAIN, "-".join(types))] * len(forms)


@given(st.data())
def test_a_name_parses_back_to_its_metapath(data):
    ways = [(r.source_type, r.name, r.target_type) for r in TANGLED.relations]
    moves = [(a, f"-[{name}]->", f"<-[{name}]-", b) for a, name, b in ways]
    moves += [(b, back, there, a) for a, there, back, b in moves]
    moves += [(a, f"-[{name}]-", f"-[{name}]-", b) for a, name, b in ways if a == b]
    out = kind = data.draw(st.sampled_from(list(TANGLED.nodes)))
    home = ""
    for _ in range(data.draw(st.integers(1, 3))):
        start, there, back, kind = data.draw(st.sampled_from([move for move in moves if move[0] == kind]))
        out, home = out + there + kind, back + start + home
    metapath = resolve_metapath(TANGLED, out + home)
    assert resolve_metapath(TANGLED, metapath.name) == metapath


@pytest.mark.parametrize("kind", ["pre-print", "two words", " padded ", "论文", "a.b", "a[0]", "x", "7"])
def test_a_name_parses_back_whatever_the_type_is_called(kind):
    graph = graph_of(edges(kind, "tag", [(0, 0)]))
    metapath = resolve_metapath(graph, [kind, "tag", kind])
    assert resolve_metapath(graph, metapath.name) == metapath


def test_a_name_parses_back_when_types_spell_one_another():
    graph = graph_of(edges("user", "item", [(0, 0)]), edges("user", "user-item", [(0, 0)]))
    metapaths = resolve_metapaths(graph, [["user", "item", "user"], ["user", "user-item", "user"]])
    assert resolve_metapaths(graph, [metapath.name for metapath in metapaths]) == metapaths


def test_metapaths_that_spell_the_same_text_get_different_names():
    graph = graph_of(*(edges(*ends, [(0, 0)]) for ends in ["ab", "bc", "ca", ("a", "b-c")]))
    first, second = resolve_metapaths(graph, [["a", "b", "c", "a"], ["a", "b-c", "a"]])
    assert (first.name, second.name) == ('"a"-"b"-"c"-"a"', '"a"-"b-c"-"a"')


def test_a_name_is_the_plain_text_where_that_is_enough():
    assert resolve_metapath(PLAIN, "paper-[by]->author<-[by]-paper").name == PAP


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("paper-[cites]->paper", [[0, 1], [0, 0]]),
        ("paper<-[cites]-paper", [[0, 0], [1, 0]]),
        ("paper-paper", [[0, 1], [1, 0]]),
        ("author-[advised by]->author", [[0, 0], [1, 0]]),
        ("author<-[advised by]-author", [[0, 1], [0, 0]]),
    ],
)
def test_arrows_pick_the_direction(text, expected):
    (hop,) = resolve_metapath(TANGLED, text).hops
    np.testing.assert_array_equal(hop.matrix().toarray(), expected)


@pytest.mark.parametrize(
    ("graph", "spec", "parts"),
    [
        (PLAIN, "paper-author-venue-paper", ["No relation", "'author-venue'", "exist", "paper-[in]->venue"]),
        (PLAIN, "paper-[read]->author-paper", ["No relation", "[read]", "paper-[by]->author"]),
        (PLAIN, "paper-author", ["starts at 'paper'", "ends at 'author'", "Extend"]),
        (PLAIN, "paper-auther-paper", ["no node type 'auther'", "Did you mean 'author'?"]),
        (PLAIN, ["paper", "auther", "paper"], ["no node type 'auther'"]),
        (PLAIN, "PXP", ["initial 'X'", "'venue'"]),
        (PLAIN, "author-paper-author", ["starts at 'author'", "metapaths[0] starts at 'paper'"]),
        (PLAIN, [["paper", "by", "author"], ["term", "of", "paper"]], ["Hop 1 ends at 'author'", "'term'"]),
        (PLAIN, "paper", ["no hop"]),
        (PLAIN, "", ["no hop"]),
        (PLAIN, [], ["no hop"]),
        (PLAIN, 7, ["list of types"]),
        (PLAIN, "paper-" * 9999, ["characters long"]),
        (TANGLED, PAP, ["ambiguous", "paper-[by]->author", "paper-[reviewed-by]->author"]),
        (TANGLED, "PVP", ["initial 'P' is ambiguous", "'paper'", "'pre-print'", "in full"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_metapath_is_refused_with_cause_and_place(graph, spec, parts):
    with refused(MetapathError, "metapaths[1]", *parts):
        resolve_metapaths(graph, ["paper-[by]->author<-[by]-paper", spec])


@pytest.mark.parametrize("specs", [PAP, [], None, 7, {PAP}, {PAP: 1}])
def test_metapaths_must_come_as_a_list(specs):
    with refused(MetapathError, "list of at least one metapath"):
        resolve_metapaths(PLAIN, specs)


words = st.sampled_from([*TANGLED.nodes, "by", "cites", "A", "V", "-", "-[", "]-", "<", ">", " ", "\0", "-[cites]->"])


@settings(max_examples=150)
@given(st.lists(words).map("".join) | st.lists(words) | st.lists(st.tuples(words, words, words)) | json_values)
def test_any_input_gives_a_closed_metapath_or_a_metapath_error(spec):
    try:
        (metapath,) = resolve_metapaths(TANGLED, [spec])
    except MetapathError:
        return
    assert metapath.hops[-1].step.target_type == metapath.target_type
