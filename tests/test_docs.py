import io
import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from stencil_service.settings import Settings
from tests.app.test_forecasts import tables as customers_and_orders
from tests.services import STENCIL, environment
from tests.stencil_tables.shop import make_shop

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_setting_is_documented():
    documented = set(re.findall(r"^\| `STENCIL_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.is_file()
        headings = re.findall(r"^#+ (.*)", target.read_text() if anchor else "", re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_the_recommending_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/recommending.md").read_text(), re.DOTALL)[1], names := {})
    assert (len(names["for_author"].items), names["for_visitor"].basis) == (5, "links")


def test_the_page_on_knowledge_graphs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/knowledge-graphs.md").read_text(), re.DOTALL)[1], names := {})
    assert (len(names["for_paper"].items), len(names["links"])) == (5, 10)


def test_the_labels_page_runs():
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/labels.md").read_text(), re.DOTALL)[1], names := {})
    assert names["probabilities"].shape == (180, 4)


def test_the_pages_on_changes_and_searching_run():
    for page in "changes", "searching":
        exec(re.search(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)[1], names := {})
        sizes = [len(names[name]) for name in ("vectors", "alike", "pairs", "strangest") if name in names]
        assert sizes == {"changes": [299], "searching": [5, 10, 10]}[page]


def test_the_sync_page_runs():
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/sync.md").read_text(), re.DOTALL)[1], names := {})
    assert names["change"].graph.nodes["user"].ids == ["ann", "cy"]


def test_the_library_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)), names)
    assert (names["same"].shape, names["vectors"].shape) == ((300, 64), (4, 64))


def run_commands(page, folder, url):
    """What the page's shell blocks print."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    script = "\n".join(block for block in blocks if not block.startswith("make "))
    variables = environment({"url": url}) | {"PATH": f"{STENCIL.parent}:{os.environ['PATH']}", "no_proxy": "127.0.0.1"}
    script = script.replace("http://127.0.0.1:8000", url)
    ended = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True, timeout=600
    )
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_the_commands_of_the_tutorial_and_the_readme_run(service, tmp_path):
    url = str(service.client.base_url)
    printed = run_commands("docs/tutorial.md", tmp_path, url=url)
    assert all(part in printed for part in ("Late Train (10): romance", "Dark Moon (11): sci-fi", "director Vance"))
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == 12
    assert all(part in printed for part in ("The first 20 recommendations hold", "ahead of all", "Same aisle as tea"))
    assert len((tmp_path / "everyone.csv").read_text().splitlines()) == 3001

    (tmp_path / "films.yaml").unlink()
    (tmp_path / "shop.yaml").unlink(missing_ok=True)
    make_shop(f"sqlite:///{tmp_path}/shop.sqlite")
    for name, content in customers_and_orders().items():
        table = pd.read_csv(io.StringIO(content)).rename(columns={"customer": "customer_id"})
        table.to_csv(tmp_path / name, index=False)
    printed = run_commands("README.md", tmp_path, url=url)
    assert "this forecast" in printed
    assert len((tmp_path / "churn.csv").read_text().splitlines()) == 151
    assert "For Ann Lee" in printed
    assert all(part in printed for part in ("Nearest to Iron Orbit", '"vector"', '"neighbors"', '"probabilities"'))


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_the_clients_page_runs(service, monkeypatch):
    monkeypatch.setenv("STENCIL_URL", str(service.client.base_url))
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/client.md").read_text(), re.DOTALL)[1], names := {})
    assert (names["frame"].shape, {node["node"] for node in names["nearest"]}) == ((4, 64), {"Aliens", "Gladiator"})


def test_the_sources_page_runs():
    page = (ROOT / "docs/sources.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert names["graph"].edge_count == 78
    assert len(names["parse_mapping"](re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]).tables) == 2
