"""Documents the body of an upload, which FastAPI never sees as a parameter."""

from typing import Any

from pydantic import BaseModel


def json_body(model: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(inline, value))
        if not isinstance(value, dict):
            return value
        if "$ref" in value:
            return inline(definitions[value["$ref"].rpartition("/")[2]])
        return {key: inline(item) for key, item in value.items()}

    content = {"application/json": {"schema": inline(schema), "example": example}}
    return {
        "requestBody": {"required": True, "description": "May be sent as `Content-Encoding: gzip`.", "content": content}
    }
