"""A plan as data. The descriptions are part of the schema that a planner is shown."""

from typing import Any

from pydantic import BaseModel, Field


class Task(BaseModel, extra="forbid"):
    """One call of a tool."""

    id: str = Field(min_length=1, max_length=80, description="A short name, unique in the plan.")
    tool: str = Field(max_length=200)
    arguments: dict[str, Any] = Field(default_factory=dict)
    inputs: dict[str, str] = Field(
        default_factory=dict,
        description="Arguments taken from other tasks' results, each as 'id' or 'id.field'.",
    )
    after: list[str] = Field(
        default_factory=list, description="Other tasks that must be done first, by id."
    )


class TaskGraph(BaseModel, extra="forbid"):
    """A plan. Tasks that do not wait for each other run side by side."""

    tasks: list[Task]
    why: str = Field(default="", description="A sentence for whoever reads the plan.")
