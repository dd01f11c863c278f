"""Requests and answers of `/jobs/{id}/labels`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field

from app.exports.rows import RowOptions
from app.http.fields import Closed, Moment, Text
from app.jobs.schemas import Evaluation
from app.search.schemas import Classification, Regression
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.graph.moments import moment_text
from stencil_service.forecasts.answers import ForecastStatus, status_of
from stencil_service.labels.classes import Prediction
from stencil_service.labels.numbers import Estimate
from stencil_service.labels.served_sets import ModelName, ServedSet
from stencil_service.search.type_index import TypeIndex
from stencil_service.store.models import StoredForecast

EXAMPLE_LABELS = {"labels": {"p1": "db", "p3": "ml"}}


class OfType(Closed):
    type: Text | None = Field(None, description="A node type. By default, the job's target.")


class OutcomeRequest(Closed):
    table: str = Field(description="A table with a time, whose rows lead to the node type by one or more keys.")
    aggregate: Literal["count", "sum", "mean", "min", "max"]
    column: str | None = Field(None, description="For any aggregate but `count`.")
    where: dict[str, Any] | None = Field(None, description="Counts only the rows that pass this filter.")
    within: str = Field(description="The horizon, such as `90 days`.")
    condition: Any = Field(None, alias="is", description='Such as `{"eq": 0}`. It makes the classes true and false.')
    by: str | None = Field(None, description="Which key to follow, where the table has several to the type.")


class Example(Closed):
    node: str
    time: str | float
    label: str | int | float | bool | None


class LabelsRequest(Closed):
    """Give one of `labels`, `outcome` and `examples`. This only documents; the service does the checking."""

    labels: dict[str, str | int | float | bool | list[str | int] | None] | None = Field(None, description="By node id.")
    kind: Literal["class", "number"] = "class"
    outcome: OutcomeRequest | None = None
    examples: list[Example] | None = None
    within: str | None = Field(None, description="How long after its time an example's label became known.")


class LabelChanges(Closed):
    labels: dict[str, str | int | float | bool | list[str | int] | None] = Field(description="By node id.")
    start_from: str | None = Field(None, description="A set whose labels a new one begins with.")
    kind: Literal["class", "number"] | None = Field(None, description="Of a new set. By default, classes.")


class SetOptions(OfType):
    scores: bool = Field(False, description="Adds cross-validated scores, and their evaluation beside baselines.")


class ListOptions(OfType):
    limit: int = Field(20, ge=1, le=1000)


class LikelyOptions(ListOptions):
    label: Text
    as_of: Moment = None


class PredictionRowOptions(RowOptions):
    as_of: Moment = None


class Tenth(BaseModel):
    predicted: float
    observed: float
    cases: int


def _is_none(value: object) -> bool:
    return value is None


class BacktestScores(BaseModel):
    """Only a set about the future has these."""

    calibration: list[Tenth] | None = Field(None, exclude_if=_is_none, description="The highest predictions first.")
    lift: float | None = Field(None, exclude_if=_is_none, description="The top tenth's mean, over that of all.")
    lift_of: str | None = Field(None, exclude_if=_is_none, description="The class that those two are about.")
    observed_by_baseline: dict[str, list[float]] | None = Field(
        None, exclude_if=_is_none, description="As `observed` in `calibration`, had each baseline ranked the cases."
    )


class Scores(BacktestScores):
    """Each labelled node is judged by a model that never saw its label."""

    scored_nodes: int
    micro_f1: float
    macro_f1: float
    calibration_error: float = Field(description="The mean gap between a prediction's probability and its accuracy.")
    classes: list[str]
    f1: list[float] = Field(description="In the order of `classes`.")
    confusion: list[list[int]] | None = Field(
        description="A row for each true class, and a column for each predicted. Not for lists, or over 100 classes."
    )
    auc: float | None = Field(None, description="With two classes.")
    average_precision: float | None = Field(None, description="Likewise, of the rarer.")


class NumberScores(BacktestScores):
    scored_nodes: int
    mae: float
    rmse: float
    coverage: float = Field(description="The share of the labels that lie within their 90% intervals.")


class LabelSetAnswer(BaseModel):
    job: str
    type: str
    name: str
    kind: Literal["class", "number"]
    status: ForecastStatus = Field(description="`improving` while a worker fits its model; `failed` if it has none.")
    model: ModelName = Field(description="What answers: `graph`, which is the predictor, or the `linear` model.")
    model_reason: str = Field(description="Why, with the scores of both once they have been compared.")
    blend: dict[str, float] | None = Field(description="The predictor's candidates, with their weights.")
    labelled: int
    classes: dict[str, int] = Field(description="How many nodes have each.")
    scores: Scores | NumberScores | None
    evaluation: Evaluation | None
    warnings: list[str]
    created_at: datetime
    outcome: dict[str, Any] | None = Field(default=None, exclude_if=_is_none, description="As it was given.")
    fitted_until: str | None = Field(default=None, exclude_if=_is_none, description="The end of its latest outcome.")
    error: str | None = Field(default=None, exclude_if=_is_none, description="Why it has failed.")

    @classmethod
    def of_forecast(cls, job_id: str, forecast: StoredForecast, *, scores: bool = False) -> Self:
        result = forecast.result
        backtest = result.get("scores") if scores else None
        warnings = result.get("warnings", [])
        if result and forecast.error:
            warnings = [*warnings, f"It could not be fitted again, so its earlier model answers. {forecast.error}"]
        return cls(
            job=job_id,
            type=forecast.node_type,
            name=forecast.set_name,
            kind="number" if forecast.kind == "number" else "class",
            status=status_of(forecast),
            model="forecast",
            model_reason="It predicts from each node's past, by boosted trees and a linear model.",
            blend=None,
            labelled=result.get("examples", 0),
            classes=result.get("classes", {}),
            scores=(NumberScores if forecast.kind == "number" else Scores)(**backtest) if backtest else None,
            evaluation=backtest["evaluation"] if backtest else None,
            warnings=warnings,
            created_at=forecast.created_at,
            outcome=forecast.question.get("outcome"),
            fitted_until=moment_text(result["fitted_until"]) if result else None,
            error=None if result else forecast.error,
        )

    @classmethod
    def of(cls, served: ServedSet, *, scores: bool = False) -> Self:
        stored, labels = served.stored, served.labels
        return cls(
            job=stored.job_id,
            type=stored.node_type,
            name=stored.name,
            kind="class" if isinstance(labels, LabelSet) else "number",
            status="improving" if served.is_fitting else "ready",
            model=served.model,
            model_reason=served.model_reason,
            blend=served.blend,
            labelled=len(labels.rows),
            classes=labels.class_sizes if isinstance(labels, LabelSet) else {},
            scores=(Scores if served.classes else NumberScores)(**served.scores) if scores else None,
            evaluation=served.scores.get("evaluation") if scores else None,
            warnings=served.warnings,
            created_at=stored.created_at,
        )


class LabelSetList(BaseModel):
    label_sets: list[LabelSetAnswer]


class Listed(BaseModel):
    job: str
    nodes: list[Classification | Regression]

    @classmethod
    def of(cls, index: TypeIndex, found: Sequence[Prediction | Estimate]) -> Self:
        nodes = [Regression.of(index, n) if isinstance(n, Estimate) else Classification.of(index, n) for n in found]
        return cls(job=index.job_id, nodes=nodes)
