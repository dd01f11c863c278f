"""Gives each route in OpenAPI its summary and examples, from `examples.yaml`."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from fastapi import FastAPI


def add_examples(app: FastAPI) -> None:
    bare = app.openapi

    @cache
    def openapi() -> dict[str, Any]:
        schema = bare()
        examples = yaml.safe_load(files("app.http").joinpath("examples.yaml").read_bytes())
        for route, example in examples["routes"].items():
            method, path = route.split()
            _illustrate(schema["paths"][path][method.lower()], example, examples["parameters"])
        return schema

    app.openapi = openapi  # type: ignore[method-assign]


def _illustrate(operation: dict[str, Any], example: dict[str, Any], parameters: dict[str, str]) -> None:
    operation["summary"] = example["summary"]
    for parameter in operation.get("parameters", []):
        given = (parameters if parameter.get("required") else {}) | example.get("parameters", {})
        if parameter["name"] in given:
            parameter["example"] = given[parameter["name"]]
    if "body" in example:
        operation["requestBody"]["content"]["application/json"]["example"] = example["body"]
    for status, response in operation["responses"].items():
        if status.startswith("2") and "answer" in example:
            next(iter(response["content"].values()))["example"] = example["answer"]
