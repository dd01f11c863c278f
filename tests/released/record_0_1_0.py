"""What 0.1.0 stores, and what it is asked."""

from tests.processes import wait_for
from tests.released.inputs import TOPICS, as_files, film_tables, new_author, papers
from tests.released.recorder import PAPER_METAPATHS, PRESETS, Recorder, config


class FirstRecorder(Recorder):
    def store(self):
        self.store_papers()
        self.store_films()
        self.store_failures()

    def store_papers(self):
        graph_id = self.upload("papers", json=papers(range(60)))
        self.upload("unused", json=papers(range(12)))
        for preset in PRESETS:
            body = {"metapaths": PAPER_METAPATHS, "config": config(preset)}
            self.train(preset, graph_id=graph_id, **body)
            self.train(f"{preset}-featureless", graph=papers(range(60), features=False), **body)
        self.store_authors()

        shelves = {f"p{number}": ["keep", "sell"][number % 3 == 0] for number in range(32)}
        self.api.ask("PUT", f"/jobs/{self.jobs['default']}/labels/shelf", json={"labels": shelves})
        self.extend("extended", "default", json={"graph": papers(range(60, 64))})
        self.extend("extended-twice", "extended", json={"graph": papers(range(64, 67))})
        self.train("retrained", start_from=self.jobs["extended-twice"], config=config(seed=1))
        self.api.ask("DELETE", f"/jobs/{self.jobs.pop('extended')}")  # its results stay for its extension

    def store_films(self):
        graph_id = self.upload_tables("films", film_tables(range(48)))
        self.train("films", graph_id=graph_id, config=config())
        films = f"/jobs/{self.jobs['films']}"
        moods = {f"{number:03}": [["light"], ["dark", "loud"], ["dark"]][number % 3] for number in range(30)}
        self.api.ask("PUT", f"{films}/labels/mood", json={"labels": moods})
        fame = {f"A{number}": TOPICS[number // 6] for number in range(0, 18, 2)}
        self.api.ask("PUT", f"{films}/labels/fame?type=actor", json={"labels": fame})
        self.extend("films-extended", "films", files=as_files(film_tables(range(48, 51))))
        for analysis in "clusters?k=3", "clusters?k=2&type=actor", "map?size=30":
            self.api.ask("POST", f"{films}/{analysis}")
            self.api.succeeded(f"{films}/{analysis}")
        self.api.ask("PUT", "/names/default", json={"job": self.jobs["retrained"]})
        self.api.ask("PUT", "/names/first-films", json={"job": self.jobs["films"]})

    def store_failures(self):
        tables = film_tables(range(6))
        broken = self.upload_tables("broken", tables | {"views.csv": tables["views.csv"] + "u1,001,long\n"})
        assert self.api.ended(self.submit("failed", json={"graph_id": broken}))["status"] == "failed"
        body = {"graph_id": self.graphs["papers"], "metapaths": PAPER_METAPATHS, "config": config(steps=100_000)}
        url = self.submit("cancelled", json=body)
        wait_for(lambda: self.api.get(url)["progress"]["step"], seconds=600)
        self.api.ask("POST", f"{url}/cancel")

    def particular_questions(self):
        films, default = f"/jobs/{self.jobs['films']}", self.jobs["default"]
        urls = {
            "names": ["/names", "/embeddings/p1", "/embeddings/001?job=first-films", "/embeddings/050?job=films"],
            "exports": [f"{films}/embeddings?format={name}" for name in ("csv", "npz", "parquet")],
            "neighbors": [
                f"/neighbors/p1?job={default}&label=graphics&k=3",
                f"/neighbors/p1?job={default}&label=sell&label_set=shelf&k=3",
                f"/neighbors/p1?job={default}&ids=p2&ids=p30",
                "/neighbors/001?job=films&label=War&k=3",
                "/neighbors/u1?job=films&type=user&among=film&exclude_linked=true&popularity=0.05&k=5",
            ],
            "explanations": ["/explain?job=films&source=u1&source_type=user&target=003"],
            "clusters": [
                f"{films}/clusters?k=3",
                f"{films}/clusters?type=actor",
                f"{films}/clusters/export?k=3&format=csv",
            ],
            "maps": [f"{films}/map", f"{films}/map?size=30&clusters=3&label_set=mood"],
        }
        yield from ((kind, "GET", url, None) for kind, some in urls.items() for url in some)
        for kind, route in ("neighbors", "/neighbors"), ("classes", "/classify"):
            yield kind, "POST", route, {"job": default, "vectors": [[0.25, -0.25] * 8]}

    def new_nodes(self):
        sent = {key: {"graph": papers(range(70, 73))} for key in [*PRESETS, "extended-twice", "retrained"]}
        sent |= {f"{preset}-featureless": {"graph": papers(range(70, 73), features=False)} for preset in PRESETS}
        sent |= {"authors": {"graph": new_author()}, "films-extended": {"tables": film_tables(range(70, 73))}}
        return sent
