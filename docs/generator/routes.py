"""The routes and the objects of the HTTP API, read from its OpenAPI document."""

import json
from collections import defaultdict
from typing import Any, NamedTuple, get_args

from fastapi import FastAPI

from rdv_torch.gallery.tokens import Role
from rdv_torch.service import routes, schemas
from rdv_torch.service.callers import RIGHTS

Schema = dict[str, Any]


class Field(NamedTuple):
    """A parameter of a request, or a key of an object. ``terms`` are its default and limits."""

    name: str
    kind: str
    meaning: str
    terms: list[str]


def facts() -> dict[str, Any]:
    app = FastAPI()
    app.include_router(routes.guarded)
    app.include_router(routes.unguarded)
    document = app.openapi()
    models = document["components"]["schemas"]
    sections = defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = {"title": f"{method.upper()} {path}", **_route(operation, models)}
            sections[operation["tags"][0]].append(route)
    # The others are requests' bodies, whose fields stand with their routes.
    objects = {name: model for name, model in models.items() if "description" in model}
    return {
        "sections": sections,
        "objects": {name: _object(name, objects) for name in objects},
        "rights": RIGHTS,
        "roles": get_args(Role),
    }


def _route(operation: Schema, models: dict[str, Schema]) -> dict[str, Any]:
    fields = [
        _field(each["name"], each["schema"] | each, each["required"])
        for each in operation.get("parameters", [])
    ]
    takes = None
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        body = models.get(_name_of(content["schema"]))
        if body and "description" not in body:
            takes = "JSON" if media_type == "application/json" else "a multipart form"
            required = body.get("required", [])
            fields += [_field(key, own, key in required) for key, own in body["properties"].items()]
        else:
            takes = f"{_kind(content['schema'])} as JSON"
    answer = operation["responses"]["200"].get("content", {}).get("application/json", {})
    answer = _kind(answer["schema"]) if answer else ""
    return {
        "description": operation["description"],
        "rights": operation["security"][0]["HTTPBearer"] if "security" in operation else None,
        "takes": takes,
        "gives": answer if "[" in answer else None,  # The description says what any other holds.
        "fields": sorted(fields, key=lambda field: "required" not in field.terms),
    }


def _object(name: str, objects: dict[str, Schema]) -> dict[str, Any]:
    """The keys that it shares with the objects that it extends are left to those."""
    parents = [each.__name__ for each in getattr(schemas, name, object).__bases__]
    bases = [parent for parent in parents if parent in objects]
    inherited = {key for base in bases for key in objects[base]["properties"]}
    own = [item for item in objects[name]["properties"].items() if item[0] not in inherited]
    fields = [_field(key, schema, is_required=False) for key, schema in own]
    return {"description": objects[name]["description"], "bases": bases, "fields": fields}


def _field(name: str, schema: Schema, is_required: bool) -> Field:
    terms = [f"in the {schema['in']}"] if "in" in schema else []
    if is_required:
        terms.append("required")
    if schema.get("default"):
        terms.append(f"default {json.dumps(schema['default'])}")
    if "minimum" in schema and "maximum" in schema and schema.get("default"):
        terms.append(f"{schema['minimum']:.0f} to {schema['maximum']:.0f}")
    return Field(name, _kind(schema), schema["description"], terms)


def _name_of(schema: Schema) -> str:
    return schema.get("$ref", "").rpartition("/")[2]


def _kind(schema: Schema) -> str:
    """A type in words. Whether it may be null is left to the field's meaning."""
    match schema:
        case {"$ref": _}:
            return f"[{_name_of(schema)}](#{_name_of(schema).lower()})"
        case {"anyOf": kinds}:
            return " or ".join(_kind(kind) for kind in kinds if kind.get("type") != "null")
        case {"enum": values}:
            return ", ".join(f"`{value}`" for value in values)
        case {"contentSchema": content}:
            return _kind(content)
        case {"contentMediaType": _} | {"format": "binary"}:
            return "file"
        case {"prefixItems": items}:
            return f"{len(items)} {_kind(items[0])}s"
        case {"items": item}:
            return f"list of {_kind(item)}"
        case {"additionalProperties": {"$ref": _} as value}:
            return f"object of {_kind(value)}"
    return schema.get("format", schema["type"])
