"""Users' nodes that call, ask and undo through the public interface, and their mistakes."""

from dataclasses import dataclass, field

import pytest

import bt_exec as bt
from bt_exec.temporal import called
from tests.nodes.rig import FAILURE, NO, RUNNING, SUCCESS, Go, Rig, declare, ready, unless_alarm


class Own(bt.Node):
    """`update` and `prepare` are given as functions of the node."""

    def __init__(self, update, prepare=None, children=()):
        super().__init__("own", children)
        self.on_update, self.on_prepare = update, prepare

    def prepare(self, site):
        if self.on_prepare:
            self.on_prepare(site)

    def update(self):
        return self.on_update(self)


def make(node, arguments=None):
    return node.context.calls.make(node, arguments)


def calling(tool, update=None, **terms):
    def keep_the_result(node):
        call = make(node, lambda: {"item": str(node.context.world.level)})
        if call.status is SUCCESS:
            node.context.store("text", call.result)
        return call.status

    return Own(update or keep_the_result, lambda site: site.calls(tool, **terms))


def asking(update=None):
    def keep_the_answer(node):
        question = node.context.questions.ask(node, "How many?")
        if question.status is SUCCESS:
            node.context.store("count", question.answer)
        return question.status

    return Own(update or keep_the_answer, lambda site: site.asks("ops", int, within=60))


class Attempt(bt.Node):
    """Undoes its child's work if that fails."""

    @dataclass
    class Memory:
        has_failed: bool = False
        undone: list[str] = field(default_factory=list)

    def enclose(self, child):
        child.undoable = True

    def update(self):
        context, memory, [child] = self.context, self.memory, self.children
        if not memory.has_failed and (status := self.run(child)) is not FAILURE:
            return status
        memory.has_failed = True
        while context.subtrees.is_calm(child):
            if (path := context.undo.newest(self, 0)) is None:
                return FAILURE
            memory.undone.append(path)
        return RUNNING

    def reopen(self):
        super().reopen()
        undone, self.memory = self.memory.undone, self.Memory()
        self.context.undo.rewind(self.children[0], undone)


def test_a_call_is_made_once_with_the_arguments_that_it_first_had(rig):
    r = rig(lambda t: calling(t.pay)).set(leaked=True, level=1).go().set(level=2).set(leaked=False)
    assert (r.status, r.items, r.state.text) == ("succeeded", ["1.0"], "pay result")


def test_a_refusal_is_the_reason_of_the_run():
    r = Rig(lambda t: calling(t.pay)).script("pay", NO).go()
    assert (r.status, r.run.reason) == ("failed", "pay was refused (receiver): no")


def test_a_call_that_a_stop_withdrew_goes_out_under_its_key_when_the_node_goes_on(rig):
    r = rig(lambda t: unless_alarm(calling(t.pay))).set(leaked=True).go()
    assert r.set(alarm=True).set(leaked=False).calls == []
    [proposed] = r.set(alarm=False).entries("call.proposed")
    assert [attempt.key for attempt in r.sim.attempts] == [proposed["key"]]


def test_retry_makes_a_refused_call_again_and_a_done_one_never(rig):
    def tree(t):
        return bt.Retry(3, bt.Steps(bt.Steps(calling(t.pay), name="first"), calling(t.a)))

    r = rig(tree).script("a", NO).go().advance(1)
    assert (r.status, r.calls) == ("succeeded", ["pay", "a", "a"])


def test_a_saga_undoes_the_call_and_a_retry_makes_it_again(rig):
    r = rig(lambda t: bt.Retry(2, bt.Saga(bt.Steps(calling(t.reserve), bt.Act(t.pay)))))
    r.script("pay", NO).go().advance(1)
    assert r.calls == ["reserve", "pay", "release", "reserve", "pay"]


def test_a_node_can_add_an_approval_to_its_call():
    r = Rig(lambda t: calling(t.a, approval=bt.Approval("ops"))).go()
    assert r.calls == []
    r.sim.approve(r.sim.approvals()[0].id, by="olga")
    assert r.calls == ["a"]


def test_a_node_that_fails_withdraws_its_call(rig):
    def impatient(node):
        return FAILURE if node.context.world.alarm else make(node).status

    r = rig(lambda t: bt.Fallback(calling(t.pay, impatient), bt.Wait(60))).set(leaked=True).go()
    assert r.set(alarm=True).set(leaked=False).calls == []


def test_a_question_is_put_once_and_its_answer_is_typed(rig):
    r = rig(lambda t: asking()).go().advance(1)
    [question] = r.sim.questions()
    assert not r.sim.answer(question.id, "many", by="olga").accepted
    r.sim.answer(question.id, 7, by="olga")
    assert (r.status, r.state.count) == ("succeeded", 7)


def test_a_question_that_expired_is_put_again_by_a_retry(rig):
    r = rig(lambda t: bt.Retry(2, asking())).go().advance(200)
    assert (len(r.entries("request.expired")), r.status) == (2, "failed")
    assert "answered in time" in r.run.reason


@pytest.mark.parametrize("end", [lambda r: r.cancel(), lambda r: r.set(ready=True)])
def test_a_question_is_withdrawn_when_its_node_is_stopped_or_goes_on_without_it(rig, end):
    def unless_ready(node):
        status = node.context.questions.ask(node, "How many?").status
        return SUCCESS if ready(node.context.world) else status

    r = end(rig(lambda t: asking(unless_ready)).go())
    assert (r.sim.questions(), len(r.entries("request.withdrawn"))) == ([], 1)


def test_a_node_can_undo_a_loop_and_have_it_done_again(rig):
    def tree(t):
        work = bt.Steps(bt.Repeat(2, bt.Act(t.reserve)), bt.Act(t.pay))
        return bt.Retry(2, Attempt("attempt", [work]))

    r = rig(tree).script("pay", NO).go().advance(1)
    assert r.calls == [
        "reserve",
        "reserve",
        "pay",
        "release",
        "release",
        "reserve",
        "reserve",
        "pay",
    ]


def test_its_call_is_drawn_and_explained():
    r = Rig(lambda t: bt.Saga(calling(t.reserve))).go()
    assert "reserve" in str(bt.draw(r.run))
    assert "release" in str(bt.draw(r.run))
    assert "reserve" in str(bt.explain(r.run))


def test_check_knows_its_call():
    unit, tools = declare(lambda t: calling(t.wire))
    tools.wire = unit.tool(lambda: None, name="wire")
    with pytest.raises(bt.DefinitionError, match="wire is irreversible, and nothing authorises"):
        bt.check(unit)


def test_the_verifier_explores_its_call():
    def verdict(first):
        unit, t = declare(lambda t: bt.Fallback(calling(t.a), bt.Act(t.b)))
        examples = bt.Examples(unit, signals=[Go()], faults=1, crashes=0)
        examples.require("never", ~called(getattr(t, first)))
        return bt.verify(examples)

    assert verdict("c")
    assert not verdict("a")
    assert not verdict("b"), "only a refusal of the node's call leads there"


def twice(node):
    make(node, {"item": "one"})
    return make(node, {"item": "two"}).status


def tampering(node):
    make(node).status = SUCCESS


def hoarding(node):
    node.kept = make(node)
    return RUNNING


def endless(node):
    with node.context.subtrees.new_turn(node.children[0]):
        return RUNNING


MISTAKES = {
    "no tool declared": (lambda t: Own(lambda node: make(node).status), "site.calls(tool)"),
    "two calls": (lambda t: calling(t.pay, twice), "a node makes one call"),
    "an early result": (lambda t: calling(t.pay, lambda node: make(node).result), "is not done"),
    "tampering": (lambda t: calling(t.pay, tampering), "'status' cannot be set"),
    "keeping the view": (lambda t: calling(t.pay, hoarding), "cannot be stored"),
    "an early success": (
        lambda t: calling(t.pay, lambda node: make(node) and SUCCESS),
        "before its call had settled",
    ),
    "another's call": (
        lambda t: Own(lambda node: make(node.children[0]).status, children=[bt.Act(t.pay)]),
        "only in its own update()",
    ),
    "no question declared": (
        lambda t: Own(lambda node: node.context.questions.ask(node, "?").status),
        "site.asks()",
    ),
    "an early answer": (
        lambda t: asking(lambda node: node.context.questions.ask(node, "?").answer),
        "has no answer",
    ),
    "a turn like the last": (
        lambda t: Own(endless, children=[bt.Act(t.pay)]),
        "another activation()",
    ),
    "no such switch": (
        lambda t: Own(lambda node: node.context.watch.switch("mine")),
        "site.switch()",
    ),
}


@pytest.mark.parametrize(("tree", "advice"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_fails_the_run_with_advice_and_leaves_nothing_open(tree, advice):
    r = Rig(tree).go()
    assert advice in r.run.reason
    assert (r.status, r.calls, r.sim.questions()) == ("failed", [], [])
    assert bt.check_replay(declare(tree)[0], r.sim).difference is None


@pytest.mark.parametrize(
    ("prepare", "problem"),
    [
        (lambda t, site: (site.calls(t.a), site.calls(t.b)), "a node makes one call"),
        (lambda t, site: (site.asks("ops", int), site.asks("ops", int)), "one question"),
        (lambda t, site: site.calls("a"), "is not a tool"),
        (lambda t, site: site.provide(t.pay), "has an effect"),
        (lambda t, site: site.submit_calls(), "only its parent"),
    ],
)
def test_a_wrong_declaration_is_a_definition_error(prepare, problem):
    with pytest.raises(bt.DefinitionError, match=problem):
        Rig(lambda t: Own(lambda _: SUCCESS, lambda site: prepare(t, site)))


def test_the_refusal_behind_a_failure_is_found_whatever_its_words():
    found = []

    def reworded(node):
        if (status := node.run(node.children[0])) is FAILURE:
            return node.fail("something else")
        return status

    def looking(node):
        if (status := node.run(node.children[0])) is FAILURE:
            found.append(node.context.calls.refusal(node.children[0]))
        return status

    def tree(t):
        made_up_for = bt.Fallback(bt.Act(t.a), bt.Act(t.b))
        return Own(looking, children=[Own(reworded, children=[bt.Steps(made_up_for, bt.Act(t.c))])])

    Rig(tree).script("a", NO).script("c", NO).go()
    assert [call.tool for call in found] == ["c"]


@pytest.mark.parametrize("answer", [FAILURE, None])
def test_a_loop_whose_has_turn_gives_no_truth_fails_before_any_call(answer):
    class Sloppy(bt.Loop):
        def has_turn(self, turn):
            return answer

    r = Rig(lambda t: Sloppy("loop", bt.Act(t.pay))).go()
    assert (r.calls, r.status) == ([], "failed")
    assert f"has_turn() returned {answer}" in r.sim.run("a").reason


def test_a_node_that_ignores_its_rewind_is_not_taken_for_done():
    class Deaf(Own):
        def rewind(self):
            pass

    def build(t):
        reserve = Deaf(lambda node: make(node).status, lambda site: site.calls(t.reserve))
        return bt.Retry(2, bt.Saga(bt.Steps(reserve, bt.Act(t.pay))))

    r = Rig(build).script("pay", NO).go().advance(5)
    assert (r.calls, r.status) == (["reserve", "pay", "release"], "failed")
    assert "super().rewind()" in r.sim.run("a").reason


def test_running_a_node_that_is_no_child_says_so():
    r = Rig(lambda t: Own(lambda node: node.run(bt.Act(t.pay)))).go()
    assert "pay is no child of own" in r.sim.run("a").reason


def test_law_19_an_object_in_place_of_a_status_is_named_by_its_class():
    r = Rig(lambda t: Own(make, lambda site: site.calls(t.pay))).go()
    assert (r.status, bt.check_replay(r.unit, r.sim).difference) == ("failed", None)


class Forgetful(bt.Loop):
    @dataclass
    class Memory:
        seen: int = 0

    def has_turn(self, turn):
        return True


class Unborn(Own):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    ("build", "advice"),
    [
        (lambda t: Forgetful("loop", bt.Act(t.a)), "must subclass bt.Loop.Memory"),
        (lambda t: Unborn(), "must call super"),
        (
            lambda t: bt.Simplex(
                advanced=bt.Act(t.a), fallback=bt.Act(t.b), monitors=[bt.Monitor("idle")]
            ),
            "idle would never object",
        ),
    ],
)
def test_a_class_that_could_never_work_does_not_build(build, advice):
    with pytest.raises(bt.DefinitionError, match=advice):
        Rig(build)
