"""Small knowledge graphs."""

from collections import defaultdict

import numpy as np

CITIES, COUNTRIES = 40, 10


def country_of(person):
    return f"country{int(person.removeprefix('person')) % CITIES % COUNTRIES}"


def people(count=400):
    """Each is a citizen of the country of their city, though the first ten are not said to be. Friends are random."""
    rng = np.random.default_rng(0)
    triples = [(f"city{city}", "in", f"country{city % COUNTRIES}") for city in range(CITIES)]
    for number in range(count):
        person = f"person{number}"
        triples.append((person, "born_in", f"city{number % CITIES}"))
        triples.append((person, "knows", f"person{(number + rng.integers(1, count)) % count}"))
        if number >= 10:
            triples.append((person, "citizen_of", country_of(person)))
    return triples


def as_graph(triples):
    """A node's type is its id without the digits."""
    ends = defaultdict(list)
    for head, relation, tail in triples:
        ends[head.rstrip("0123456789"), relation, tail.rstrip("0123456789")].append((head, tail))
    return {
        "edges": [
            {
                "source_type": source_type,
                "relation": relation,
                "target_type": target_type,
                "source": [head for head, _ in pairs],
                "target": [tail for _, tail in pairs],
            }
            for (source_type, relation, target_type), pairs in ends.items()
        ]
    }


def random_triples(entities, count, relations, seed=0):
    rng = np.random.default_rng(seed)
    pairs = rng.integers(entities, size=(count, 2))
    return [(f"e{head}", str(rng.choice(relations)), f"e{tail}") for head, tail in pairs if head != tail]
