"""Requests and answers of `/jobs/{id}/labels`."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from app.http.fields import Closed, Text
from app.jobs.schemas import Evaluation
from app.search.schemas import Classification, Regression
from stencil_core.analysis.label_sets import LabelSet
from stencil_service.labels.classes import Prediction
from stencil_service.labels.numbers import Estimate
from stencil_service.labels.served_sets import ModelName, ServedSet
from stencil_service.search.type_index import TypeIndex

EXAMPLE_LABELS = {"labels": {"p1": "db", "p3": "ml"}}


class OfType(Closed):
    type: Text | None = Field(None, description="A node type. By default, the job's target.")


class LabelsRequest(Closed):
    """It only documents; `fit_label_set` does the checking."""

    labels: dict[str, str | int | float | bool | list[str | int] | None] = Field(description="By node id.")
    kind: Literal["class", "number"] = "class"


class LabelChanges(Closed):
    labels: dict[str, str | int | float | bool | list[str | int] | None] = Field(description="By node id.")
    start_from: str | None = Field(None, description="A set whose labels a new one begins with.")


class SetOptions(OfType):
    scores: bool = Field(False, description="Adds cross-validated scores, and their evaluation beside baselines.")


class ListOptions(OfType):
    limit: int = Field(20, ge=1, le=1000)


class LikelyOptions(ListOptions):
    label: Text


class Scores(BaseModel):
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


class NumberScores(BaseModel):
    scored_nodes: int
    mae: float
    rmse: float
    coverage: float = Field(description="The share of the labels that lie within their 90% intervals.")


class LabelSetAnswer(BaseModel):
    job: str
    type: str
    name: str
    kind: Literal["class", "number"]
    status: Literal["improving", "ready"] = Field(description="`improving` until a worker has fitted the predictor.")
    model: ModelName = Field(description="What answers: `graph`, which is the predictor, or the `linear` model.")
    model_reason: str = Field(description="Why, with the scores of both once they have been compared.")
    blend: dict[str, float] | None = Field(description="The predictor's candidates, with their weights.")
    labelled: int
    classes: dict[str, int] = Field(description="How many nodes have each.")
    scores: Scores | NumberScores | None
    evaluation: Evaluation | None
    warnings: list[str]
    created_at: datetime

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
