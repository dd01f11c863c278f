"""A recommender as one file. The keys here are the format: users' files have them, so they never change."""

import zlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from stencil_core.analysis.boosting import Trees
from stencil_core.archive import Arrays, File, read_archive, write_archive
from stencil_core.errors import GraphError, quote
from stencil_core.features.erasing import quantiles_within, sample_of
from stencil_core.features.kinds import dense_columns
from stencil_core.graph.features import require_width
from stencil_core.graph.graph import Graph
from stencil_core.graph.io.files import pack_matrix, unpack_matrix
from stencil_core.graph.metapath_syntax import Step
from stencil_core.graph.metapaths import Hop, resolve_step
from stencil_core.linalg.sparse import compact
from stencil_core.links.features import FeatureCoding
from stencil_core.links.interactions import Rows
from stencil_core.links.item_models import ItemModels
from stencil_core.links.ranker import Ranker
from stencil_core.links.repeats.ranking import RepeatRanker
from stencil_core.links.side_features import SideFeatures
from stencil_core.links.side_paths import SidePath
from stencil_core.links.signal_spec import SignalSpec
from stencil_core.links.wording import Wording

_FORMAT = "recommender", 2
_CODING_KEYS = {"columns": "numeric_columns", "quantiles": "quantiles", "components": "components"}


class DiscoveryModel(NamedTuple):
    """What is fitted where links are not repeated."""

    items: ItemModels
    ranker: Ranker | None


Model: TypeAlias = DiscoveryModel | RepeatRanker


def write_recommender(file: File, spec: SignalSpec, model: Model, report: dict[str, Any]) -> None:
    nodes = spec.graph.nodes
    codings = spec.side_features.codings
    header = {
        "hop": _written(spec.hop),
        "starts": spec.starts,
        "all_walks": spec.has_all_walks,
        "side_paths": [[path.role, list(map(_written, path.hops))] for path in spec.side_features.paths],
        "feature_widths": {kind: np.shape(nodes[kind].features)[1] for kind in codings},  # type: ignore[arg-type]
        "verb": spec.wording.verb,
        "report": report,
    }
    arrays: Arrays = {}
    if isinstance(model, RepeatRanker):
        header["repeats"] = {"trees": model.trees.text, "horizon": model.horizon, "new_items": model.new_item_share}
    else:
        models, ranker = model
        assert ranker is not None
        header |= {"layers": len(ranker.weights), "items": _checksum(spec.graph, spec.hop, len(models.degrees))}
        arrays = {
            **pack_matrix("neighbours", models.neighbours),
            **(pack_matrix("sequence", models.sequence) if models.sequence is not None else {}),
            "vectors": models.vectors.astype(np.float16),
            "singular_values": models.singular_values,
            "degrees": models.degrees,
            "linear": ranker.linear,
            **{f"weight{number}": weight for number, weight in enumerate(ranker.weights)},
            **{f"bias{number}": bias for number, bias in enumerate(ranker.biases)},
        }
    for number, coding in enumerate(codings.values()):
        arrays |= {f"coding{number}.{key}": getattr(coding, field) for key, field in _CODING_KEYS.items()}
    write_archive(file, *_FORMAT, header, arrays)


def read_recommender(file: File, graph: Graph, kept: Mapping[str, Rows]) -> tuple[SignalSpec, Model, dict[str, Any]]:
    header, arrays = read_archive(file, *_FORMAT)
    hop = resolve_step(graph, Step(*header["hop"]))
    model: Model
    if repeats := header.get("repeats"):  # which holds nothing of any one item, and reads the graph's events
        model = RepeatRanker(Trees(repeats["trees"]), repeats["horizon"], repeats["new_items"])
    else:
        model = _read_discovery_model(header, arrays, graph, hop, kept)
    paths = [
        SidePath(role, tuple(resolve_step(graph, Step(*s)) for s in steps)) for role, steps in header["side_paths"]
    ]
    codings = {}
    for number, (kind, width) in enumerate(header["feature_widths"].items()):
        require_width(graph.nodes[kind].features, width, kind)
        codings[kind] = FeatureCoding(**{field: arrays[f"coding{number}.{key}"] for key, field in _CODING_KEYS.items()})
    wording = Wording(hop.step.source_type, header["verb"]) if "verb" in header else Wording.of(graph, hop)
    side_features = SideFeatures(graph, hop, paths, codings)
    has_all_walks = header.get("all_walks", True)  # as in every file of format 1
    spec = SignalSpec(graph, hop, header["starts"], side_features, wording, has_all_walks)
    return spec, model, header["report"]


def _read_discovery_model(
    header: dict[str, Any], arrays: Arrays, graph: Graph, hop: Hop, kept: Mapping[str, Rows]
) -> DiscoveryModel:
    items = kept.get(hop.step.target_type, np.arange(len(arrays["degrees"])))
    items = items[items < len(arrays["degrees"])]
    if len(items) == len(arrays["degrees"]) and header["items"] != _checksum(graph, hop, len(arrays["degrees"])):
        raise GraphError(
            f"The recommender was fitted on other {quote(hop.step.target_type)} nodes, or on these in another order. "
            "Give the graph that it was fitted on, or an extension of that; after an update, give `kept` too."
        )
    sequence = unpack_matrix("sequence", arrays)
    models = ItemModels(
        compact(unpack_matrix("neighbours", arrays)),
        arrays["vectors"].astype(np.float32),
        arrays["singular_values"],
        None if sequence is None else compact(sequence),
        arrays["degrees"],
    )
    weights, biases = ([arrays[f"{key}{number}"] for number in range(header["layers"])] for key in ("weight", "bias"))
    return DiscoveryModel(models.of_items(items), Ranker(arrays["linear"], weights, biases))


def recommender_without_values(file: File, graph: Graph) -> Callable[[File], None] | None:
    """What writes the file again, with quantiles that hold no value which `graph` has lost. None if they hold none."""
    header, arrays = read_archive(file, *_FORMAT)
    has_changed = False
    for number, (node_type, width) in enumerate(header["feature_widths"].items()):
        features = require_width(graph.nodes[node_type].features, width, node_type)
        values = dense_columns(sample_of(features), arrays[f"coding{number}.columns"])
        key = f"coding{number}.quantiles"
        quantiles = quantiles_within(arrays[key], values, steps=arrays[key].shape[1] - 1)
        has_changed |= not np.array_equal(quantiles, arrays[key])
        arrays[key] = quantiles
    if not has_changed:
        return None
    return lambda target: write_archive(target, *_FORMAT, header, arrays)


def _written(hop: Hop) -> list[str | None]:
    return [hop.step.source_type, hop.step.target_type, hop.step.relation, hop.step.direction]


def _checksum(graph: Graph, hop: Hop, count: int) -> int:
    return zlib.crc32("\0".join(graph.nodes[hop.step.target_type].ids[:count]).encode())
