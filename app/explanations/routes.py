from typing import Annotated

from fastapi import APIRouter, Query

from app.deps import StoreDep
from app.explanations.schemas import Explanation, Question
from app.http.errors import errors
from stencil_service.explanations.pairs import explain
from stencil_service.search.type_index import open_index

router = APIRouter(tags=["queries"], responses=errors(404, 409))


@router.get("/explain")
def explain_closeness(store: StoreDep, question: Annotated[Question, Query()]) -> Explanation:
    """The cosine of two nodes, each metapath's share of it, and the paths in the graph that join them."""
    with open_index(store, question.job, question.type) as index:
        sources = index.of_type(question.source_type)
        targets = index.of_type(question.target_type)
        found = explain(sources, question.source, targets, question.target, question.limit)
    return Explanation.model_validate(found, from_attributes=True)
