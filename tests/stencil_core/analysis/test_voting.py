from math import e

import pytest

from stencil_core.analysis.voting import vote, winners


def test_equally_close_voters_count_equally():
    assert vote(["a", "b", "b", "b"], [0.3] * 4) == pytest.approx({"a": 0.25, "b": 0.75})


def test_a_voter_a_tenth_closer_counts_e_times_as_much():
    assert vote(["a", "b"], [-0.9, -1]) == pytest.approx({"a": e / (e + 1), "b": 1 / (e + 1)})


def test_the_largest_share_comes_first():
    assert list(vote(["far", "far", "near", "between"], [0.1, 0.1, 1, 0.5])) == ["near", "between", "far"]


def test_no_voters_give_no_shares():
    assert vote([], []) == {}


def test_the_classes_of_lists_get_independent_shares():
    shares = vote([["a", "b"], ["a"], ["a", "b"], ["c"]], [0.3] * 4)
    assert shares == pytest.approx({"a": 0.75, "b": 0.5, "c": 0.25})
    assert (winners(shares), winners({"a": 0.2, "b": 0.1})) == (["a", "b"], ["a"])
