"""What a request offers the model: its tools, and a way to give the answer."""

import hashlib
import re
from dataclasses import replace
from typing import Any

from pydantic import BaseModel
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles import DEFAULT_PROMPTED_OUTPUT_TEMPLATE
from pydantic_ai.tools import ToolDefinition

from bt_exec.adapters.models.output import Output
from bt_exec.model.reasoner import Prompt

ANSWER_TOOL = "give_the_answer"


def terms(prompt: Prompt[Any], output: Output, model: Model) -> tuple[str, ModelRequestParameters]:
    """The instructions and the parameters of a request."""
    tools = [_definition(tool.name, tool.description, tool.schema) for tool in prompt.tools]
    plain = ModelRequestParameters(function_tools=tools)
    if not issubclass(prompt.answers, BaseModel):
        return prompt.instructions, plain
    schema = prompt.answers.model_json_schema()
    if output == "tool":
        answer = _definition(ANSWER_TOOL, "Ends the work with its answer.", schema)
        answer.kind = "output"
        forced = replace(plain, output_mode="tool", output_tools=[answer], allow_text_output=False)
        return prompt.instructions, forced
    shape = OutputObjectDefinition(schema, wire_name(prompt.name))
    native = replace(plain, output_mode="native", output_object=shape)
    if output == "native" and not (_is_open(schema) and _is_always_strict(model)):
        return prompt.instructions, native
    # pydantic-ai's own prompted mode adds a second system message, which some chat templates
    # refuse, and JSON mode, under which some servers make no calls.
    template = model.profile.get("prompted_output_template", DEFAULT_PROMPTED_OUTPUT_TEMPLATE)
    words = replace(native, prompted_output_template=template).prompted_output_instructions
    return f"{prompt.instructions}\n{words}".strip(), plain


def wire_name(name: str) -> str:
    """Providers take only letters, digits, '_' and '-', up to 64."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and 0 < len(name) <= 64:
        return name
    return f"{plain[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _definition(name: str, description: str, schema: dict[str, Any]) -> ToolDefinition:
    return ToolDefinition(
        name=wire_name(name), description=description, parameters_json_schema=schema
    )


def _is_always_strict(model: Model) -> bool:
    """Whether it closes each object of a native schema, so that a dict could only be empty."""
    loose = OutputObjectDefinition({"type": "object", "properties": {"a": {"type": "string"}}})
    asked = ModelRequestParameters(output_mode="native", output_object=loose)
    sent = model.prepare_request(None, asked)[1].output_object
    return bool(sent and sent.strict and sent.json_schema.get("additionalProperties") is False)


def _is_open(schema: dict[str, Any]) -> bool:
    """Whether it has a dict, such as a task's arguments, or a value of any type."""
    if schema.get("additionalProperties") or "patternProperties" in schema:
        return True
    parts = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    parts += [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("prefixItems", ())]
    parts += [schema["items"]] if "items" in schema else []
    is_typed = parts or schema.keys() & {"type", "$ref", "enum", "const"}
    return not is_typed or any(isinstance(part, dict) and _is_open(part) for part in parts)
