"""The routes of the OpenAPI page, with their parameters and the fields of their bodies."""

from types import SimpleNamespace

from bt_exec.server.app import create_app


def facts():
    api = create_app(SimpleNamespace(identities=None)).openapi()
    schemas = api["components"]["schemas"]
    for path, methods in sorted(api["paths"].items()):
        for method, operation in sorted(methods.items()):
            yield (route := f"{method.upper()} {path}")
            yield from (f"{route}  {fact}" for fact in dict.fromkeys(_of(operation, schemas)))


def _of(operation, schemas):
    for parameter in sorted(operation.get("parameters", []), key=lambda each: each["name"]):
        if parameter["in"] != "path":
            place = f"{parameter['in']} {parameter['name']}"
            yield from _fields(place, parameter["schema"], schemas, parameter["required"])
    for media, body in sorted(operation.get("requestBody", {}).get("content", {}).items()):
        place = "body" if media == "application/json" else media
        yield from _fields(place, body["schema"], schemas, False)
    for status, response in sorted(operation["responses"].items()):
        yield f"answers {status}"
        schema = response.get("content", {}).get("application/json", {}).get("schema")
        if status.startswith("2") and schema:
            yield from _fields(f"answers {status} ", schema, schemas, None)


def _fields(place, schema, schemas, is_required):
    """`is_required` is None in an answer, where a new field is never a burden."""
    options = [
        _resolved(each, schemas) for each in _resolved(schema, schemas).get("anyOf", [schema])
    ]
    kinds = " | ".join(sorted({option.get("type", "any") for option in options}))
    if not (place.endswith(" ") and kinds == "object"):
        default = f" = {schema['default']!r}" if "default" in schema else ""
        yield f"{place.strip()}: {kinds}{default}{', required' * bool(is_required)}"
    for option in options:
        for value in option.get("enum", [option["const"]] if "const" in option else []):
            yield f"{place} may be {value}"
        if "items" in option:
            within = None if is_required is None else False
            yield from _fields(f"{place}[]", option["items"], schemas, within)
        for name, field in sorted(option.get("properties", {}).items()):
            needed = None if is_required is None else name in option.get("required", ())
            yield from _fields(f"{place}.{name}", field, schemas, needed)


def _resolved(schema, schemas):
    return schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
