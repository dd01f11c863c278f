from typing import Annotated

from fastapi import APIRouter, Query

from app.deps import StoreDep
from app.explanations.explaining import explain
from app.explanations.schemas import Explanation, Question
from app.http.errors import errors
from app.queries.space import open_space

router = APIRouter(tags=["queries"], responses=errors(404, 409))


@router.get("/explain")
def explain_closeness(store: StoreDep, question: Annotated[Question, Query()]) -> Explanation:
    """The cosine of two nodes, each metapath's share of it, and the paths in the graph that join them."""
    with open_space(store, question) as space:
        return explain(space, question)
