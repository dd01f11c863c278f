"""A synthetic bibliography, for demonstrations and tests. Nothing in it is real."""

from typing import Any

import numpy as np

_TOPICS = {
    "databases": ["indexes", "joins", "transactions", "schemas", "queries", "logs", "shards", "caches"],
    "learning": ["gradients", "kernels", "embeddings", "priors", "losses", "ensembles", "layers", "rewards"],
    "networks": ["routers", "packets", "protocols", "switches", "queues", "sockets", "tunnels", "antennas"],
    "graphics": ["shaders", "meshes", "textures", "shadows", "splines", "voxels", "rays", "pixels"],
}
_OPENINGS = ["Faster", "Adaptive", "Rethinking", "Scalable", "Verified", "Compact"]
_VENUE_KINDS = ["Journal", "Symposium", "Workshop"]
_WORDS_A_PAPER = 5
_AUTHORS_A_PAPER = 3


def example_job(papers: int = 300, seed: int = 0) -> dict[str, Any]:
    """A job body in which a paper's words, authors and venue each hint at its topic, which is its label."""
    rng = np.random.default_rng(seed)
    topics = list(_TOPICS)
    words = [word for topic in topics for word in _TOPICS[topic]]
    venues = [f"{topic.title()} {kind}" for topic in topics for kind in _VENUE_KINDS]
    authors_a_topic = max(papers // 10, 1)
    paper_topics = np.arange(papers) % len(topics)

    def draw(each: int, choices_a_topic: int, on_topic: float) -> list[list[int]]:
        shape = papers, each
        topic = np.where(rng.random(shape) < on_topic, paper_topics[:, None], rng.integers(len(topics), size=shape))
        drawn = topic * choices_a_topic + rng.integers(choices_a_topic, size=shape)
        return [list(dict.fromkeys(row)) for row in drawn.tolist()]

    paper_words = draw(_WORDS_A_PAPER, len(words) // len(topics), on_topic=0.5)
    paper_authors = draw(_AUTHORS_A_PAPER, authors_a_topic, on_topic=0.8)
    paper_venues = draw(1, len(_VENUE_KINDS), on_topic=0.7)
    ids = [f"p{number}" for number in range(papers)]

    def edges(relation: str, target_type: str, targets: list[list[str]]) -> dict[str, Any]:
        return {
            "source_type": "paper",
            "relation": relation,
            "target_type": target_type,
            "source": [paper for paper, row in zip(ids, targets, strict=True) for _ in row],
            "target": [target for row in targets for target in row],
        }

    paper_nodes = {
        "ids": ids,
        "names": [f"{rng.choice(_OPENINGS)} {' and '.join(words[w] for w in row[:2])}" for row in paper_words],
        "features": [[int(word in row) for word in range(len(words))] for row in paper_words],
        "labels": [topics[topic] for topic in paper_topics],
    }
    return {
        "name": "synthetic-example",
        "graph": {
            "nodes": {"paper": paper_nodes},
            "edges": [
                edges("written_by", "author", [[f"Author {a + 1}" for a in row] for row in paper_authors]),
                edges("published_in", "venue", [[venues[v] for v in row] for row in paper_venues]),
            ],
        },
        "metapaths": ["paper-author-paper", "paper-venue-paper"],
    }
