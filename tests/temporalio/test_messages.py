"""A reasoner's own messages reach its later prompts on Temporal too."""

import bt_exec as bt
from tests.adapters.rig import Asked, prompt_on, results, with_tree
from tests.temporalio.rig import running, until


def test_messages_of_any_size_come_back(connection, called):
    unit, use, long = bt.Unit(called), bt.Use("look"), "thinking " * 100_000

    @unit.tool(effect="none")
    def look() -> None: ...

    def count(prompt):
        return {"count": [reply.message for reply in prompt.replies] == ["short", long]}

    script = bt.Scripted(bt.Answer(use, message="short"), bt.Answer(use, message=long), count)
    with_tree(unit, bt.Agent(prompt_on(unit, script), tools=[look]))
    with running(unit, connection) as driver:
        driver.send(Asked())
        until(lambda: len(results(driver, "count")) == 3)
        assert results(driver, "count")[-1] == {"count": 1}
