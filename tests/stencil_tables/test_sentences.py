import json
import sys
from types import SimpleNamespace

import pytest

from tests.stencil_tables.helpers import features_of, with_feature

KEYS = "type: n, id: id, links: group, features: {f: {model: tiny}}"
TEXT = with_feature(["ab", "", "abcd"])


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the extra, with a model that gives a text's length."""
    hub = SimpleNamespace(folder=tmp_path / "abc123", asked=[])
    hub.folder.mkdir()

    def download(model, revision, allow_patterns):
        hub.asked.append((model, revision))
        return hub.folder

    def load(folder, **options):
        return SimpleNamespace(encode=lambda texts, **options: [[len(text), 1] for text in texts])

    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(snapshot_download=download))
    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=load))
    return hub


def test_without_the_extra_the_message_says_how_to_get_it(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert "pip install 'stencil-graph[text]'" in refusal(TEXT, KEYS)


def test_new_rows_get_the_revision_that_was_fitted(read, hub):
    fitted = read(TEXT, KEYS)
    again = read(TEXT, KEYS, transforms=fitted.transforms)
    assert features_of(fitted) == features_of(again) == [[2, 1], [3, 1], [4, 1]]
    assert hub.asked == [("sentence-transformers/tiny", None), ("sentence-transformers/tiny", "abc123")]


@pytest.mark.parametrize(
    "module", [{"type": "custom.Module", "path": ""}, {"type": "sentence_transformers.models.Dense", "path": "../x"}]
)
def test_a_model_with_modules_of_its_own_is_refused(refusal, hub, module):
    (hub.folder / "modules.json").write_text(json.dumps([module]))
    assert "cannot be loaded" in refusal(TEXT, KEYS)
