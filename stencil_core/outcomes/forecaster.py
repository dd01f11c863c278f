"""A fitted model of the future, which answers for any node as of any moment."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stencil_core.analysis.boosting import Trees
from stencil_core.analysis.intervals import Intervals
from stencil_core.archive import File, damaged, read_archive, write_archive
from stencil_core.features.windows import Floats, Indices
from stencil_core.graph.relations import EdgeType
from stencil_core.linalg.blocks import row_blocks
from stencil_core.outcomes.history import History, Key, Route, TableId
from stencil_core.outcomes.inputs import Aggregate, Column, Input, Matrix, Trait, inputs_as_of
from stencil_core.outcomes.models import Blend, Linear
from stencil_core.outcomes.reasons import Reason, reasons_for
from stencil_core.outcomes.sources import Partner, Source

_FORMAT = "forecaster", 1
_NODES_AT_ONCE = 2**16
# An input is stored as nested lists, each of which starts with the name of its type.
_STORED_TYPES: dict[str, Any] = {
    one.__name__: one for one in (Aggregate, Trait, Column, Source, Partner, Route, TableId, Key, EdgeType)
}


@dataclass(frozen=True, eq=False)
class Forecaster:
    """It holds no node, so it answers for a graph that has changed since the fit. Make one with `fit_forecaster`."""

    node_type: str
    classes: list[str]
    """Empty for numbers."""
    inputs: list[Input]
    model: Blend
    intervals: Intervals | None
    scores: dict[str, Any]
    """Of the backtest, with an `evaluation` beside the baselines."""
    warnings: list[str]
    example_count: int
    fitted_until: float
    """The moment at which the latest outcome that it was fitted on became known."""

    def predict(self, history: History, rows: Indices, as_of: float | Floats | None = None) -> Floats:
        """Predict some nodes from what was known as of a moment.

        Args:
            history: The graph's rows.
            rows: The nodes' rows.
            as_of: Seconds since 1970, for all or for each. By default, the moment of the latest row.

        Returns:
            `[nodes, classes]` of probabilities; or `[nodes, 3]` of values and the ends of their 90% intervals.
        """
        moments = np.broadcast_to(history.now if as_of is None else as_of, len(rows))
        table = np.empty((len(rows), len(self.classes) or 3))
        for block in row_blocks(len(rows), _NODES_AT_ONCE) if len(rows) else ():
            predicted = self.model.predict(self._inputs(history, rows[block], moments[block]))
            table[block] = (
                predicted if self.intervals is None else with_intervals(predicted, self.intervals, self.model.bounds)
            )
        return table

    def reasons(
        self, history: History, rows: Indices, as_of: float | Floats | None = None, towards: Indices | None = None
    ) -> list[list[Reason]]:
        """For each node, the inputs that did most for its answer, in the data's own words.

        Args:
            history: The graph's rows.
            rows: The nodes' rows.
            as_of: As in `predict`.
            towards: The answers to explain, if they are not its own: for each node a class's index, or for numbers 1
                where the answer is high and 0 where it is low.
        """
        if not len(rows):
            return []
        moments = np.broadcast_to(history.now if as_of is None else as_of, len(rows))
        return reasons_for(self.model, self.inputs, self._inputs(history, rows, moments), history, towards)

    def save(self, file: File) -> None:
        """Write it as one npz file, with no pickle."""
        plain = "node_type", "classes", "scores", "warnings", "example_count", "fitted_until"
        header = {name: getattr(self, name) for name in plain}
        header |= {
            "inputs": list(map(_packed, self.inputs)),
            "trees": self.model.trees.text,
            "bounds": self.model.bounds,
        }
        linear = self.model.linear
        arrays = {"quantiles": linear.quantiles, "scales": linear.scales, "weights": linear.weights}
        if self.intervals:
            arrays |= {name: np.asarray(part) for name, part in self.intervals._asdict().items()}
        write_archive(file, *_FORMAT, header, arrays)

    @classmethod
    def load(cls, file: File) -> Self:
        """Read a file from `save`."""
        header, arrays = read_archive(file, *_FORMAT)
        try:
            linear = Linear(arrays["quantiles"], arrays["scales"], arrays["weights"])
            low, high = header["bounds"]
            intervals = None
            if "edges" in arrays:
                intervals = Intervals(arrays["edges"], arrays["errors"], float(arrays.get("grows_from", np.inf)))
            return cls(
                node_type=header["node_type"],
                classes=header["classes"],
                inputs=list(map(_unpacked, header["inputs"])),
                model=Blend(Trees(header["trees"]), linear, (low, high)),
                intervals=intervals,
                scores=header["scores"],
                warnings=header["warnings"],
                example_count=header["example_count"],
                fitted_until=header["fitted_until"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(_FORMAT[0]) from error

    def _inputs(self, history: History, rows: Indices, moments: Floats) -> Matrix:
        return inputs_as_of(history, self.node_type, self.inputs, np.asarray(rows, dtype=np.intp), moments)


def with_intervals(predicted: Floats, intervals: Intervals, bounds: tuple[float, float]) -> Floats:
    return intervals.around(predicted[:, 0]).clip(*bounds)


def _packed(value: Any) -> Any:
    return [type(value).__name__, *map(_packed, value)] if isinstance(value, tuple) else value


def _unpacked(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    name, *parts = value
    return tuple(map(_unpacked, parts)) if name == "tuple" else _STORED_TYPES[name](*map(_unpacked, parts))
