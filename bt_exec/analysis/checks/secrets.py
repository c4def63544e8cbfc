"""Secrets that could reach a model, a chat's user or a gateway's caller. Each may be meant."""

from collections.abc import Iterator
from types import CodeType

from bt_exec.analysis.checks.agents import agents
from bt_exec.analysis.checks.deciders import functions_in
from bt_exec.analysis.checks.finding import Finding
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.site import Site
from bt_exec.model.authority import Confirmation
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.toolbox import Toolbox


def exposed(program: Program) -> Iterator[Finding]:
    for site, node in agents(program):
        problems = [*_of_terms(node.toolbox, site.tools)]
        problems += [each for tool in site.tools for each in _of_tool(site, node.toolbox, tool)]
        for problem in dict.fromkeys(problems):
            yield Finding("secret", site.path, problem, "note")


def _of_terms(toolbox: Toolbox, tools: list[Tool]) -> Iterator[str]:
    for name, function in toolbox.bound.given.items():
        if _opens_a_secret(function):
            yield (
                f"bind opens a secret for '{name}', and the ledger and approvers see plain "
                "arguments. Bind the secret itself, to a parameter of a secret type."
            )
    for asked in (toolbox.asks, *(tool.approval for tool in tools)):
        if isinstance(asked, Confirmation) and _opens_a_secret(asked.question):
            yield "a question opens a secret. Its words reach the user, the ledger and the model."


def _of_tool(site: Site, toolbox: Toolbox, tool: Tool) -> Iterator[str]:
    reader = "the caller" if site.service else "the model"
    if _opens_a_secret(tool.shows):
        yield f"the shows= of {tool.name} opens a secret, and {reader} sees what it returns."
    if site.service and not tool.shows and tool.result.form.secret_names:
        yield (
            f"the result of {tool.name} holds a secret, which a caller in Python gets whole. "
            "Give the tool a shows= that leaves it out."
        )
    form, bound = tool.arguments.form, toolbox.bound.fields_of(tool)
    given = {*bound, *bound.values()}.union(*(form.member(name).secret_names for name in bound))
    if names := sorted(form.secret_names - given):
        yield (
            f"{tool.name} takes the secret '{names[0]}', which {reader} must know to make the "
            "call. If the run has it, give it in bind=."
        )


def _opens_a_secret(given: object) -> bool:
    return any("get_secret_value" in _names_in(each.__code__) for each in functions_in([given]))


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return {*code.co_names}.union(*inner)
