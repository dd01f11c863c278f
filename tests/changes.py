"""A graph kept as plain dicts, which makes random extensions and updates and knows what they should leave."""

import random
from itertools import count

import numpy as np

from stencil_core.graph.attributes import values_at
from stencil_core.graph.features import dense

METAPATHS = ["paper-author-paper"]
RELATIONS = {"wrote": ("paper", "author"), "cites": ("paper", "paper")}
_FIELDS = "names", "labels", "features", "year", "tags"


class Library:
    """Half of the papers of each topic, their authors and their edges stay, so that the graph stays trainable."""

    def __init__(self, seed, papers=24):
        self.random, self._numbers = random.Random(seed), count()
        self.papers = {f"p{next(self._numbers)}": self._paper() for _ in range(papers)}
        self.authors = [f"a{number}" for number in range(6)]
        ids, self.edges = list(self.papers), {}
        for number, paper in enumerate(ids):
            self.edges["wrote", paper, self.authors[number % 6]] = 2.0
            self.edges["cites", paper, ids[(number + 2) % papers]] = 2.0
        self._lasting, self._removed = set(ids[: papers // 2] + self.authors[:3]), []
        for number, paper in enumerate(ids[: papers // 2]):
            self.papers[paper]["labels"] = "xy"[number % 2]

    def graph(self):
        return self._object(self.papers, _FIELDS, self.edges, authors=self.authors)

    def extension(self):
        papers = {f"p{next(self._numbers)}": self._paper() for _ in range(self.random.randint(1, 3))}
        self.papers |= papers
        edges = {self._edge(paper): 1.5 for paper in papers}
        self.edges |= edges
        return {"graph": self._object(papers, _FIELDS, edges)}

    def update(self):
        """The request, and the nodes whose features or edges it changes."""
        before, pick = self._own_data(), self._some
        gone = {
            "paper": pick(set(self.papers) - self._lasting, 2),
            "author": pick(set(self.authors) - self._lasting, 1),
        }
        cut = pick([edge for edge in self.edges if not self._lasting >= set(edge[1:])], 3)
        self._removed += gone["paper"]
        self.papers = {paper: fields for paper, fields in self.papers.items() if paper not in gone["paper"]}
        self.authors = [author for author in self.authors if author not in gone["author"]]
        lost = {*gone["paper"], *gone["author"]}
        self.edges = {edge: weight for edge, weight in self.edges.items() if edge not in cut and not lost & set(edge)}

        listed = {paper: self._paper() for paper in pick(self.papers, 3) or [next(iter(self.papers))]}
        fields = self.random.sample(_FIELDS, self.random.randint(1, 5))
        if "features" in fields:  # so that new nodes can be listed, and among them one that was removed
            fresh = [f"p{next(self._numbers)}", *(self._removed.pop() for _ in self._removed[:1])]
            listed |= {paper: self._paper() for paper in pick(fresh, 2)}
        for paper, given in listed.items():
            given["labels"] = self.papers[paper]["labels"] if paper in self._lasting else given["labels"]
            self.papers[paper] = self.papers.get(paper, dict.fromkeys(_FIELDS)) | {key: given[key] for key in fields}
        edges = {self._edge(paper): float(self.random.randint(2, 3)) for paper in pick(self.papers, 3)}
        self.edges |= edges
        changed = {node for node, data in self._own_data().items() if data != before.get(node)}
        changed |= lost | {node for (_, *ends), _ in before["edges"] if lost & set(ends) for node in ends}
        removal = {"nodes": gone, "edges": [{**self._block(name, [(a, b)])} for name, a, b in cut]}
        return {"graph": self._object(listed, fields, edges), "remove": removal}, changed

    def _own_data(self):
        data = {node: [fields["features"], set()] for node, fields in self.papers.items()}
        data |= {author: [None, set()] for author in self.authors}
        for edge, weight in self.edges.items():
            for node in edge[1:]:
                data[node][1].add((edge, weight))
        return data | {"edges": list(self.edges.items())}

    def _some(self, items, most):
        return self.random.sample(sorted(items), min(len(items), self.random.randint(0, most)))

    def _paper(self):
        choose = self.random.choice
        return {
            "names": choose([None, f"Title {self.random.random():.6f}"]),
            "labels": choose([None, "x", "y"]),
            "features": [float(self.random.randint(0, 9)) for _ in range(4)],
            "year": choose([None, 1999, 2017, 2020.5]),
            "tags": choose([None, ["a"], ["a", "b"]]),
        }

    def _edge(self, paper):
        if self.random.random() < 0.3:
            return "cites", paper, self.random.choice(sorted(set(self.papers) - {paper}))
        if self.random.random() < 0.2:
            self.authors.append(f"b{next(self._numbers)}")
            return "wrote", paper, self.authors[-1]
        return "wrote", paper, self.random.choice(self.authors)

    def _block(self, name, pairs):
        source, target = map(list, zip(*pairs, strict=True))
        return dict(
            zip(("source_type", "target_type"), RELATIONS[name], strict=True),
            relation=name,
            source=source,
            target=target,
        )

    def _object(self, papers, fields, edges, authors=None):
        columns = {key: [paper[key] for paper in papers.values()] for key in fields}
        attributes = {key: columns.pop(key) for key in ("year", "tags") if key in columns}
        nodes = {"paper": {"ids": list(papers), **columns, "attributes": attributes}}
        blocks = [
            self._block(name, pairs) | {"weights": [edges[name, *pair] for pair in pairs]}
            for name in RELATIONS
            if (pairs := [edge[1:] for edge in edges if edge[0] == name])
        ]
        return {"nodes": nodes | ({"author": {"ids": authors}} if authors else {}), "edges": blocks}


def contents(graph):
    """All that a graph says, by id."""
    found = {}
    for kind, nodes in graph.nodes.items():
        attributes = values_at(nodes.attributes, np.arange(len(nodes)))
        for row, node in enumerate(nodes.ids):
            features = None if nodes.features is None else dense(nodes.features[[row]])[0].tolist()
            given = {name: value for name, value in attributes[row].items() if value is not None}
            found[kind, node] = nodes.names and nodes.names[row], nodes.labels and nodes.labels[row], features, given
    for relation in graph.relations:
        sources, targets = (graph.nodes[kind].ids for kind in (relation.source_type, relation.target_type))
        for source, target, weight in zip(*(part.tolist() for part in relation.edges()[:3]), strict=True):
            found[relation.name, sources[source], targets[target]] = weight
    return found


def whole_contents(graph):
    """As `contents`, with the nodes' numbers and times, and each table's events in no order."""
    found = contents(graph)
    for kind, nodes in graph.nodes.items():
        for field in "numbers", "times":
            values = [] if getattr(nodes, field) is None else getattr(nodes, field).tolist()
            found |= {(field, kind, nodes.ids[row]): value for row, value in enumerate(values) if not np.isnan(value)}
    for table in graph.events:
        events = [[] for _ in range(table.count)]
        for links in table.links:
            sources, targets = (graph.nodes[kind].ids for kind in links.edge_type[::2])
            for edge, event in enumerate(links.events):
                weight = None if links.weights is None else links.weights[edge]
                events[event].append(
                    (links.edge_type, sources[links.source[edge]], targets[links.target[edge]], weight)
                )
        for row, values in enumerate(values_at(table.columns, np.arange(table.count))):
            events[row] += [(name, value) for name, value in values.items() if value is not None]
            events[row].append(None if table.keys is None else table.keys[row])
            events[row].append(np.nan if table.times is None else float(table.times[row]))
        found["events", table.name] = sorted(sorted(map(str, event)) for event in events)
    return {key: round(value, 9) if isinstance(value, float) else value for key, value in found.items()}
