"""What 0.2.0 stores, and what it is asked."""

import json

from tests.processes import wait_for
from tests.released.inputs import DATED_FILMS_MAPPING, as_files, dated_film_tables, dated_papers, papers
from tests.released.recorder import PAPER_METAPATHS, Recorder, config
from tests.released.serving import run_python

INDEXED_ROWS = 256  # the fewest that the setting allows

SAVE_GRAPH = """
import json
from stencil_core import Graph

with open("saved.json") as file:
    Graph.from_dict(json.load(file)).save("saved.npz")
"""


class SecondRecorder(Recorder):
    def __init__(self, checkout, folder):
        super().__init__(checkout, folder)
        self.variables["STENCIL_IVF_MIN_ROWS"] = str(INDEXED_ROWS)

    def store(self):
        self.store_papers()
        self.store_authors()
        self.store_indexed()
        self.store_films()
        self.store_forgotten()
        self.settle()

    def url(self, key):
        return f"/jobs/{self.jobs[key]}"

    def update(self, key, parent, **options):
        self.settle()
        self.api.succeeded(self.submit(key, f"{self.url(parent)}/update", **options))

    def settle(self):
        """Predictors, indexes and compactions come after their job, and change its answers."""

        def is_settled():
            with self.database() as database:
                for table in self.tables_of_tasks(database):
                    if database.execute(f"SELECT 1 FROM {table} WHERE status != 'succeeded'").fetchall():
                        return False
            return True

        wait_for(is_settled, seconds=120)

    def store_papers(self):
        graph_id = self.upload("papers", json=dated_papers(range(60)))
        self.upload("unused", json=dated_papers(range(12)))
        for preset in "fast", "paper":
            self.train(preset, graph_id=graph_id, metapaths=PAPER_METAPATHS, config=config(preset))
        pages = {f"p{number}": 8 + 6 * (number % 3) + number % 5 / 2 for number in range(40)}
        self.api.ask("PUT", f"{self.url('paper')}/labels/pages", json={"labels": pages, "kind": "number"})

    def store_indexed(self):
        graph = dated_papers(range(100, 100 + INDEXED_ROWS), features=False)
        (self.folder / "saved.json").write_text(json.dumps(graph))
        run_python(SAVE_GRAPH, self.folder, **self.variables)
        graph_id = self.upload("saved", content=(self.folder / "saved.npz").read_bytes())
        self.train("indexed", graph_id=graph_id, metapaths=PAPER_METAPATHS, config=config("fast", dimensions=8))
        self.settle()
        # An index that finds less is never served.
        assert self.api.get(f"{self.url('indexed')}/metrics")["index_recall"]["paper"] >= 0.995

    def store_films(self):
        graph_id = self.upload_tables("films", dated_film_tables(range(48)), DATED_FILMS_MAPPING)
        self.train("films", graph_id=graph_id, config=config())
        films = self.url("films")
        # Only a ranker that was trained has these.
        assert self.api.get(f"{films}/metrics").get("signal_shares"), self.api.get(films)
        # Too few for a predictor, so this set keeps its linear model.
        fees = {f"A{number}": 100 * (number // 6) + number for number in range(14)}
        self.api.ask("PUT", f"{films}/labels/fee?type=actor", json={"labels": fees, "kind": "number"})
        for analysis in "clusters?k=3", "map?size=30", "duplicates?limit=3", "outliers?limit=3":
            self.api.ask("POST", f"{films}/{analysis}")
        self.settle()

        self.extend("films-extended", "films", files=as_files(dated_film_tables(range(48, 51))))
        edits = {"films.csv": "id,title,director,year\n002,Recut,D0,2024\n"}
        self.update("films-edited", "films-extended", files=as_files(edits))
        removal = {
            "nodes": {"film": ["003"]},
            "edges": [{"source_type": "user", "target_type": "film", "source": ["u2"]}],
        }
        self.update("films-updated", "films-edited", json={"remove": removal})
        self.api.ask("PUT", "/names/default", json={"job": self.jobs["fast"]})
        self.api.ask("PUT", "/names/first-films", json={"job": self.jobs["films"]})

    def store_forgotten(self):
        """Once no job holds a removed node, a compaction erases it from the files that are left."""
        self.train("forgetful", graph=dated_papers(range(24)), metapaths=PAPER_METAPATHS, config=config("fast"))
        self.update("compacted", "forgetful", json={"remove": {"nodes": {"paper": ["p5"]}}})
        self.api.ask("DELETE", self.url("forgetful"))
        del self.jobs["forgetful"]
        self.settle()
        with self.database() as database:
            assert database.execute("SELECT 1 FROM graphs WHERE is_compacted").fetchall()

    def particular_questions(self):
        films, paper = self.url("films"), self.url("paper")
        recent = {"year": {"gte": 2010}, "is_open": True}
        in_stock = {"in_stock": True, "released": {"gte": "2005-01-01"}, "tags": {"in": ["t0", "t1", "t4"]}}
        urls = {
            "names": ["/names", "/embeddings/p1", "/embeddings/003?job=first-films", "/embeddings/002?job=films"],
            "losses": [f"{films}/loss"],
            "graphs": [f"/graphs/{self.graphs['films']}/hops"],
            "exports": [f"{films}/recommendations?k=2&format=csv"],
            "neighbors": [
                "/neighbors/p101?job=indexed&k=10",
                "/neighbors/001?job=films&by=features&k=3",
                "/neighbors/u1?job=films&type=user&among=film&exclude_linked=true&popularity=0.05&k=5",
            ],
            "classes": ["/classify/p7?job=fast&explain=true", "/classify/002?job=films&explain=true"],
            "numbers": [
                "/regress/p1?job=paper",
                "/regress/p50?job=paper&explain=true",
                "/regress/A16?job=films&type=actor",
            ],
            "label sets": [f"{paper}/labels/graph/likely?label=graphics", f"{paper}/labels/graph/suspect?limit=3"],
            "clusters": [f"{films}/clusters?k=3", f"{films}/clusters/export?k=3&format=csv"],
            "maps": [f"{films}/map?size=30&clusters=3"],
            "duplicates": [f"{films}/duplicates?limit=3"],
            "outliers": [f"{films}/outliers?limit=3"],
        }
        for kind, some in urls.items():
            for url in some:
                yield kind, "GET", url, None
        yield "filters", "POST", "/neighbors", {"job": "indexed", "nodes": ["p101"], "k": 3, "where": recent}
        yield "filters", "POST", "/neighbors", {"job": "films", "nodes": ["001"], "k": 3, "where": in_stock}
        yield "filters", "POST", "/recommend", {"job": "films", "nodes": ["u1"], "k": 3, "where": in_stock}
        yield "texts", "POST", "/neighbors", {"job": "films", "texts": ["word1 word2 Recut"], "k": 3}
        yield "removed", "POST", "/embeddings", {"job": "films", "nodes": ["003", "004"]}
        yield "removed", "POST", "/embeddings", {"job": "forgetful", "nodes": ["p5", "p6"]}
        for name in "first-films", "films":
            yield from self.questions_for_recommender(name, "047")

    def questions_for_recommender(self, name, film):
        yield "recommendations", "GET", f"/recommend/u1?job={name}&k=3&explain=true", None
        yield "recommendations", "POST", "/recommend", {"job": name, "nodes": ["u2", "u7"], "k": 3}
        yield "recommendations", "POST", "/recommend", {"job": name, "baskets": [["001", film]], "k": 3}
        yield "links", "POST", "/links/score", {"job": name, "pairs": [["u1", film], ["u1", "003"]]}

    def new_nodes(self):
        sent = {key: {"graph": papers(range(70, 73))} for key in ("paper", "compacted")}
        sent["indexed"] = {"graph": papers(range(70, 73), features=False)}
        sent["films-updated"] = {"tables": dated_film_tables(range(70, 73))}
        return sent

    def questions_after_extending(self, key):
        if key == "films-updated":
            yield from self.questions_for_recommender("films", "071")
        if key == "indexed":
            yield "neighbors", "GET", "/neighbors/p101?job=indexed&k=10", None
