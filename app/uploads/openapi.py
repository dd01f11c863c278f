"""Documents the body of an upload, which FastAPI never sees as a parameter."""

from typing import Any

from pydantic import BaseModel

BINARY = {"type": "string", "format": "binary"}


def upload_body(*contents: dict[str, Any]) -> dict[str, Any]:
    content = {media_type: form for forms in contents for media_type, form in forms.items()}
    description = "May be sent as `Content-Encoding: gzip`."
    return {"requestBody": {"required": True, "description": description, "content": content}}


def as_json(model: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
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

    return {"application/json": {"schema": inline(schema), "example": example}}


def as_tables(**fields: str) -> dict[str, Any]:
    """A form with files, and with text fields, which are given by their descriptions."""
    files = {"type": "array", "items": BINARY, "description": "CSV, TSV or Parquet, each gzipped or not."}
    texts = {name: {"type": "string", "description": description} for name, description in fields.items()}
    schema = {"type": "object", "properties": {"files": files, **texts}, "required": ["files"]}
    return {"multipart/form-data": {"schema": schema}}
