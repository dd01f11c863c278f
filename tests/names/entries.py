"""Trainings and changes as plain data: random ones, the requests that send them, and the graph that they leave.

Each change lists in full any node that might be absent, so it can be applied to whatever a rollback leaves.
"""

from dataclasses import dataclass, field

LASTING_PAPERS = [f"p{number}" for number in range(6)]
LASTING_AUTHORS = ["a0", "a1", "a2"]
LASTING = {("paper", paper) for paper in LASTING_PAPERS} | {("author", author) for author in LASTING_AUTHORS}
# They are few, so that the same ones are uploaded, forgotten and listed again.
PASSING = [("paper", f"q{number}") for number in range(6)] + [("author", "b0"), ("author", "b1")]
TARGET_TYPES = {"wrote": "author", "cites": "paper"}
_NO_DATA = {"name": None, "label": None, "features": None, "year": None}


@dataclass(eq=False)
class Entry:
    """Nodes are `(type, id)`, and edges are `(relation, source, target)`."""

    number: int
    kind: str
    is_upload: bool = False
    nodes: dict = field(default_factory=dict)
    edges: dict = field(default_factory=dict)
    forgets: set = field(default_factory=set)
    cuts: set = field(default_factory=set)
    left_out: set = field(default_factory=set)
    """The nodes that were forgotten when it was accepted, and that it does not bring back."""
    restored: set = field(default_factory=set)
    """Those of them that a pin has restored while it was pending."""
    job: str | None = None

    def __repr__(self):
        listed = sorted(node for _, node in self.nodes.keys() - LASTING)
        forgets = sorted(node for _, node in self.forgets)
        return f"<{self.number} {'upload' if self.is_upload else self.kind} {self.job} {listed=} {forgets=}>"

    @property
    def is_retrain(self):
        return self.kind == "training" and not self.is_upload

    @property
    def only_named(self):
        return {node for edge in self.edges for node in ends(edge)} - self.nodes.keys() - LASTING

    def request(self):
        body = {}
        if self.nodes or self.edges:
            body["graph"] = {"nodes": self._node_lists(), "edges": _edge_lists(self.edges, self.edges)}
        if self.forgets or self.cuts:
            body["remove"] = {"nodes": _ids_by_type(self.forgets), "edges": _edge_lists(self.cuts)}
        return body

    def _node_lists(self):
        lists = {node_type: {"ids": ids} for node_type, ids in _ids_by_type(self.nodes).items()}
        if "paper" in lists:
            rows = [self.nodes["paper", paper] for paper in lists["paper"]["ids"]]
            columns = {key: [row[key] for row in rows] for key in rows[0]}
            lists["paper"] |= {"names": columns["name"], "attributes": {"year": columns["year"]}}
            if "features" in columns:
                lists["paper"] |= {"features": columns["features"], "labels": columns["label"]}
        return lists


def _ids_by_type(nodes):
    found = {}
    for node_type, node in sorted(nodes):
        found.setdefault(node_type, []).append(node)
    return found


def _edge_lists(edges, weights=None):
    lists = []
    for relation, target_type in TARGET_TYPES.items():
        chosen = sorted(edge for edge in edges if edge[0] == relation)
        if chosen:
            _, sources, targets = map(list, zip(*chosen, strict=True))
            types = {"source_type": "paper", "relation": relation, "target_type": target_type}
            lists.append(types | {"source": sources, "target": targets})
            if weights:
                lists[-1]["weights"] = [weights[edge] for edge in chosen]
    return lists


def ends(edge):
    relation, source, target = edge
    return {("paper", source), (TARGET_TYPES[relation], target)}


@dataclass
class State:
    """A graph, and the id of the training whose model serves it."""

    nodes: dict = field(default_factory=dict)
    edges: dict = field(default_factory=dict)
    model: str | None = None

    @classmethod
    def after(cls, entries):
        state = cls()
        for entry in sorted(entries, key=lambda entry: entry.number):
            state._apply(entry)
        return state

    def _apply(self, entry):
        if entry.kind == "training":
            self.model = entry.job
        if entry.is_upload:
            self.nodes, self.edges = {}, {}
        self._remove(entry.forgets, entry.cuts)
        only_adds = entry.kind == "extension"
        for node, data in entry.nodes.items():
            if not (only_adds and node in self.nodes):
                self.nodes[node] = self.nodes.get(node, _NO_DATA) | data
        for edge, weight in entry.edges.items():
            self.edges[edge] = weight + (self.edges.get(edge, 0) if only_adds else 0)
            for node in ends(edge):
                self.nodes.setdefault(node, _NO_DATA)
        self._remove(entry.left_out)

    def _remove(self, nodes, cuts=()):
        self.nodes = {node: data for node, data in self.nodes.items() if node not in nodes}
        kept = [edge for edge in self.edges if edge not in cuts and not ends(edge) & nodes]
        self.edges = {edge: self.edges[edge] for edge in kept}

    def differences(self, other):
        mine = self.nodes | self.edges | {"model": self.model}
        theirs = other.nodes | other.edges | {"model": other.model}
        return {key: (mine.get(key), theirs.get(key)) for key in mine | theirs if mine.get(key) != theirs.get(key)}


def some(rng, items, least, most):
    return rng.sample(sorted(items), min(len(items), rng.randint(least, most)))


def _random_data(rng, node, number):
    node_type, node_id = node
    if node_type == "author":
        return {}
    label = "xy"[LASTING_PAPERS.index(node_id) % 2] if node in LASTING else rng.choice([None, "x", "y"])
    features = [float(rng.randint(0, 9)) for _ in range(4)]
    return {"name": f"{node_id} of {number}", "label": label, "features": features, "year": 2000 + number}


def _listing(rng, number, kind, nodes):
    """An entry that lists these nodes, each with an edge to one that lasts."""
    entry = Entry(number, kind, nodes={node: _random_data(rng, node, number) for node in nodes})
    for node_type, node in nodes:
        if node_type == "author":
            entry.edges["wrote", rng.choice(LASTING_PAPERS), node] = 2.0
        elif (node_type, node) not in LASTING:
            entry.edges["wrote", node, rng.choice(LASTING_AUTHORS)] = float(rng.randint(1, 3))
            entry.edges["cites", node, rng.choice(LASTING_PAPERS)] = 2.0
    return entry


def random_upload(rng, number, passing):
    entry = _listing(rng, number, "training", [*sorted(LASTING), *some(rng, passing, 5, 8)])
    entry.is_upload = True
    for row, paper in enumerate(LASTING_PAPERS):
        entry.edges["wrote", paper, LASTING_AUTHORS[row % 3]] = 2.0
        entry.edges["cites", paper, LASTING_PAPERS[(row + 1) % 6]] = 2.0
    return entry


def random_extension(rng, number, absent):
    entry = _listing(rng, number, "extension", [("paper", f"new{number}"), *some(rng, absent, 0, 1)])
    entry.edges["wrote", "p0", "a0"] = 1.0  # which shows if it was applied twice
    return entry


def random_update(rng, number, forgotten):
    if rng.random() < 0.3:
        return Entry(number, "update", nodes={("paper", "p0"): {"name": f"p0 of {number}", "year": None}})
    entry = _listing(rng, number, "update", [("paper", "p0"), *some(rng, PASSING, 0, 2)])
    entry.edges["cites", "p1", rng.choice(["p3", "p4"])] = float(rng.randint(1, 9))
    entry.cuts = set(some(rng, {("cites", "p1", "p3"), ("cites", "p1", "p4")} - entry.edges.keys(), 0, 1))
    # To name a forgotten node is not to list it. Beside a list of its type's ids, the edge would be refused.
    if all(node_type == "paper" for node_type, _ in entry.nodes):
        for node_type, node in sorted(forgotten):
            if node_type == "author":
                entry.edges["wrote", "p2", node] = 3.0
    return entry
