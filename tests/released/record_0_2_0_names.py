"""Names as 0.2.0 stored them, before they had logs: rolled back, retrained, and with changes that wait."""

from tests.released.inputs import papers
from tests.released.record_0_2_0 import SecondRecorder
from tests.released.recorder import PAPER_METAPATHS, config
from tests.released.serving import serving

PAPERS = 18
LABELS = {"p0": "a", "p1": "b", "p2": "a", "p5": "b", "p6": "a"}


def new_paper(number):
    return {"graph": papers([number])}


def removal(paper):
    return {"remove": {"nodes": {"paper": [paper]}}}


class NamesRecorder(SecondRecorder):
    def record(self):
        with serving(self.folder, **self.variables) as self.api:
            self.store()
        with serving(self.folder, "api", **self.variables) as self.api:
            self.submit("waiting-forget", "/jobs/waiting/update", json=removal("p5"))
            self.submit("waiting-update", "/jobs/waiting/update", json=new_paper(20))
        self.forget_machine()
        return {"jobs": self.jobs}

    def store(self):
        for name in "changed", "rolled-back", "changed-under-pin", "retrained", "waiting":
            self.train(name, graph=papers(range(PAPERS)), metapaths=PAPER_METAPATHS, config=config("fast"))
            self.api.ask("PUT", f"{self.url(name)}/labels/mine", json={"labels": LABELS})

        self.extend("changed-extension", "changed", json=new_paper(20))
        self.update("changed-forget", "changed-extension", json=removal("p5"))
        self.update("changed-update", "changed-forget", json=new_paper(21))
        self.api.ask("PATCH", f"{self.url('changed-update')}/labels/mine", json={"labels": {"p21": "b"}})

        for name in "rolled-back", "changed-under-pin":
            self.update(f"{name}-mistake", name, json=new_paper(20))
            self.api.ask("PUT", f"/names/{name}", json={"job": self.jobs[name]})
        self.update("changed-under-pin-update", "changed-under-pin", json=new_paper(21))

        self.update("retrained-forget", "retrained", json=removal("p5"))
        self.api.succeeded(self.submit("retrained-retrain", json={"start_from": "retrained"}))
        self.settle()
