import numpy as np
import pytest

from benchmarks.facts import read_facts, shared_facts


def test_a_fact_counts_with_its_relation_and_direction_and_never_for_the_node_itself(tmp_path):
    people = [f"p{number}" for number in range(11)]
    train = [f"{person}\tborn\tlyon" for person in people[1:4]] + ["p4\tdied\tlyon", "lyon\tborn\tp5"]
    (tmp_path / "train.txt").write_text("\n".join(train))
    (tmp_path / "valid.txt").write_text("p0\tborn\tlyon")
    (tmp_path / "test.txt").write_text("p0\tborn\tunknown")
    vectors = np.array([[1.0, 0.0]] * 11 + [[0.0, 1.0]])
    # Three of p0's ten nearest were born in Lyon, and no other place is p0's birthplace.
    assert shared_facts(vectors, *read_facts(tmp_path, [*people, "lyon"])) == pytest.approx((15, 15))
