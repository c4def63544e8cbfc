"""What each kind of ledger entry says, in plain words. A new kind needs one line in the table."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from bt_exec.commands.table import ASKED
from bt_exec.model.binding import UNNAMED
from bt_exec.model.errors import brief
from bt_exec.model.values.exact import readable
from bt_exec.query.facts import is_by_a_monitor, refusal_code
from bt_exec.views.numbers import rounded
from bt_exec.views.text import LONGEST_VALUE, as_written, counted, moment, shown

Data = Mapping[str, Any]

_PROSE = ("reason", "detail", "error", "refusal")


def sentence(kind: str, data: Data) -> str:
    """Users' nodes record entries too, so any kind may come with any data."""
    try:
        words = WORDS.get(kind) or _of_a_command(kind)
        # A reason may be a sentence already, and the words give it a full stop of their own.
        bare = {k: v.removesuffix(".") for k, v in data.items() if k in _PROSE and type(v) is str}
        given = {**data, **bare}
        return words.format_map(given) if isinstance(words, str) else words(given)
    except (LookupError, TypeError, ValueError, AttributeError):
        return f"{kind}: {shown(dict(data))}" if data else kind


def _of_a_command(kind: str) -> str | Callable[[Data], str]:
    """Words for a command that has no line in the table. Raises KeyError for any other kind."""
    verb, _, part = kind.partition(".")
    if f"{verb}.asked" not in ASKED or part not in ("asked", "refused"):
        raise KeyError(kind)
    if part == "refused":
        return f"The {verb} is refused: {{detail}}."

    def asked(data: Data) -> str:
        rest = {name: value for name, value in data.items() if name not in ("by", "run")}
        parts = (verb, data.get("run"), f"({shown(rest)})" if rest else "")
        return f"{data['by']} asks to {' '.join(filter(None, parts))}."

    return asked


def whole_call_text(tool: str, arguments: object) -> str:
    """With nothing left out, for someone who is to approve it."""
    return f"{tool} {as_written(arguments)}"


def why_refused(data: Data) -> str:
    """Of a refused input. The unit's words for a hand-over name a flag, which a page has not."""
    if data.get("reason") == "handed_over":
        return "its fallback has handed the job on, and it was not stated that they have not acted"
    return str(data["detail"])


def objection(monitor: str, reason: str, evidence: Data) -> str:
    return (
        f"The monitor '{monitor}' still objects: {reason.removesuffix('.')}.{_evidence(evidence)}"
    )


def call_text(tool: str, arguments: object) -> str:
    return f"{tool}({shown(arguments) if arguments else ''})"


def _because(reason: object) -> str:
    return f": {reason}" if reason else ""


def _guard_answer(row: Data) -> str:
    if row["guard"] is None:
        return f"{row['mode']} has no guard"
    if row["guard"] == UNNAMED:
        return f"the guard of {row['mode']} is {'true' if row['holds'] else 'false'}"
    if row["holds"]:
        return f"{row['guard']} is true"
    return f"{row['guard']} is false, so not {row['mode']}"


def _mode_chosen(data: Data) -> str:
    answers = "; ".join(map(_guard_answer, data["guards"]))
    if data["mode"] is None:
        return f"No mode applies: {answers}."
    reason = f" ({data['reason']})" if data.get("reason") else ""
    return f"Mode {data['mode']}{reason} is chosen: {answers}."


def _proposed(data: Data) -> str:
    call = call_text(data["tool"], data["arguments"])
    role = ", as an undo" if "undoes" in data else " in its place" if "replaces" in data else ""
    return f"{call} is proposed{role}."


def _sent(data: Data) -> str:
    passed = f" (passed: {', '.join(data['passed'])})" if data["passed"] else ""
    return f"The gate allows {data['tool']}{passed}. Attempt {data['attempt']} is sent."


def _done(data: Data) -> str:
    if data.get("proposes") and isinstance(data["result"], list):
        uses = (f"{use['tool']} {brief(use['arguments'], LONGEST_VALUE)}" for use in data["result"])
        return f"{data['tool']} asks for: {'; '.join(uses)}."
    is_reported = data["by"] == "receiver" and not data.get("by_a_person")
    witness = "" if is_reported else f", according to {data['by']}"
    result = "" if data["result"] is None else f": {shown(data['result'])}"
    return f"{data['tool']} is done{witness}{result}."


def _refused(data: Data) -> str:
    match refusal_code(data):
        case "receiver":
            return f"The receiver refuses {data['tool']}: {data['reason']}."
        case "tries" | "stopped":
            return f"{data['tool']} did not happen: {data['reason']}."
    return f"{data['tool']} is refused ({data['by']}): {data['reason']}."


def _withdrawn(data: Data) -> str:
    doubt = " It may have happened." if data.get("may_have_happened") else ""
    if reason := data.get("reason"):
        return f"{data['tool']} is dropped: {reason}.{doubt}"
    return f"{data['tool']} is withdrawn: the tree no longer wants it.{doubt}"


def _delayed(data: Data) -> str:
    step = "sent again" if data["next"] == "call" else "checked with its receiver"
    return f"{data['tool']} is to be {step} in {data['seconds']:g} s{_because(data['reason'])}."


def _opened(data: Data) -> str:
    task = (
        f"approve {call_text(data['tool'], data['arguments'])}"
        if "tool" in data
        else f"answer {shown(data['question'])}"
    )
    deadline = moment(data["expires"])
    who = f"{data['people']} people of {data['role']}" if "people" in data else data["role"]
    why = _because(data.get("reason"))
    return f"Request {data['request']} asks {who} to {task} by {deadline}{why}."


def _ended(data: Data) -> str:
    how = "is cancelled" if data["status"] == "cancelled" else f"has {data['status']}"
    # The reason may begin with the status again.
    told = f"The run {how}{_because(data['reason'])}."
    return told.replace("is cancelled: cancelled ", "is cancelled ", 1)


def _ticked(data: Data) -> str:
    words = {"R": "runs", "S": "succeeds", "F": "fails", "I": "is idle"}
    changes = (f"{path.rpartition('/')[2]} {words[s]}" for path, s in data["statuses"].items())
    return f"The run ticks: {brief(', '.join(changes), LONGEST_VALUE)}."


def _replied(data: Data) -> str:
    tokens = data["input_tokens"] + data["output_tokens"]
    cost = f", using {counted(tokens, 'token')}" if tokens else ""
    cost += f" ({data['cached_tokens']:,} cached)" if data.get("cached_tokens") else ""
    cost += f", at a cost of {data['cost']}" if data.get("cost") not in (None, "0") else ""
    return f"{data['model'] or 'The reasoner'} replies to {data['tool']}{cost}."


def _told(data: Data) -> str:
    if "refusal" in data:
        return f"The agent is told why {data['tool']} did not happen: {data['refusal']}."
    return f"The agent is shown the result of {data['tool']}: {shown(data['result'])}."


def _given(data: Data) -> str:
    is_answer = data["decision"] == "answer"
    what = shown(readable(json.loads(data["value"]))) if is_answer else data["decision"]
    return f"{data['by']} answers request {data['request']}: {what}."


def _count(count: Data) -> str:
    times = count["latest"]
    span = f", the last at {moment(times[-1])}" if times else ""
    return f"counted at least {count['at least']}{span}"


def _evidence(evidence: Data) -> str:
    facts = rounded(dict(evidence))
    try:
        counts = [*map(_count, facts["counts"])]
        del facts["counts"]
    except (LookupError, TypeError, ValueError):
        counts = []  # Only a temporal property's evidence has them.
    parts = [shown(facts), *counts] if facts else counts
    return f" Evidence: {'; '.join(parts)}." if parts else ""


def _proposal(label: str, proposal: Data | None) -> str:
    call = proposal and call_text(proposal["tool"], rounded(proposal["arguments"]))
    return f" {label}: {call}." if call else ""


def _switched(data: Data) -> str:
    reach = " for the whole unit" if data["scope"] == "unit" else ""
    cause, reason = "the advanced side failed", data["reason"]
    if is_by_a_monitor(data):
        cause = f"the monitor '{data['property']}' objects"
        reason = reason.removeprefix(f"{data['property']}: ")
    return (
        f"Control switches to the fallback of '{data['switch']}'{reach}, as {cause}: {reason}."
        f"{_proposal('Refused', data['proposal'])}{_evidence(data['evidence'])}"
    )


def _shadowed(data: Data) -> str:
    return (
        f"The monitor '{data['property']}' would switch '{data['switch']}', but is in shadow mode: "
        f"{data['reason']}.{_proposal('Proposed', data['proposal'])}{_evidence(data['evidence'])}"
    )


def _repaired(data: Data) -> str:
    offer = call_text(data["proposal"]["tool"], rounded(data["instead"]))
    return (
        f"The monitor '{data['property']}' offers {offer} instead: {data['reason']}."
        f"{_proposal('Refused', data['proposal'])}{_evidence(data['evidence'])}"
    )


def _released(data: Data) -> str:
    cause = None if data.get("by_a_person") else data["by"]
    if cause == "dwell":
        return f"'{data['switch']}' is released: its condition has held for the dwell time."
    if cause == "a migration":
        return f"A migration retires '{data['switch']}'."
    return f"{data['by']} re-arms '{data['switch']}'."


WORDS: dict[str, str | Callable[[Data], str]] = {
    "driver.started": "An executive takes over the store.",
    "driver.clock_set": lambda d: f"The unit follows its clock {d['by'] / 1e6:,.0f} s forward.",
    "driver.stopping": "The executive stops, with calls in flight.",
    "store.restored": lambda d: (
        f"The store is a backup from {moment(d['backup'])}, so its runs are held."
    ),
    "release.asked": "{by} asks to release every run.",
    "release.refused": "The release is refused: {detail}.",
    "store.released": "{by} ends the hold of the restore.",
    "run.released": "{by} releases the run from the hold of the restore.",
    "tool.set_aside": (
        "{tool} is set aside until it is re-armed: it was in flight at {deaths} deaths in a row."
    ),
    "tool.rearmed": "{by} re-arms the tool {tool}.",
    "driver.advanced": "Timers and queued calls get their turn.",
    "definition.adopted": lambda d: (
        f"The definition has changed from version {d['previous']}."
        if d["previous"]
        else "The first definition is adopted."
    ),
    "signal.received": lambda d: f"Received {brief(d['text'], LONGEST_VALUE)}",
    "signal.accepted": lambda d: (
        f"Signal {d['id']} from {d['source']} is accepted: {d['type']}, dated {moment(d['time'])}."
    ),
    "signal.ignored": "Nothing is done ({reason}): {detail}.",
    "signal.held": "Signal {id} from {source} is for this run's key, and waits to be taken.",
    "signal.taken": "The run takes signal {id} from {source}: {type}.",
    "session.asked": lambda d: (
        f"{d['by']} asks for a session of '{d['gateway']}'"
        + (f" named {d['name']}." if d["name"] else ".")
    ),
    "session.call_asked": lambda d: (
        f"{d['by']} asks for {d['tool']} {brief(d['arguments'], LONGEST_VALUE)}."
    ),
    "session.call_left": lambda d: (
        f"{d['by']} has had the outcome of a call."
        if d.get("has_the_outcome")
        else f"{d['by']} {'cancels' if d['withdraws'] else 'stops waiting for'} a call."
    ),
    "session.close_asked": lambda d: (
        f"{d['by']} gives up {d['run']}: {d['failure']}."
        if d["failure"]
        else f"{d['by']} closes the session of {d['run']}."
    ),
    "session.refused": "The caller is refused: {detail}.",
    "session.joined": "The caller asks for {tool} again, and joins the call that {run} has.",
    "session.turned_away": "The caller's {tool} is not made: {reason}.",
    "session.ended": lambda d: (
        "The session ends, as its caller " + ("is silent." if d["is_silent"] else "has closed it.")
    ),
    "chat.unanswered": "The chat has no answer, and apologises: {reason}.",
    "chat.undelivered": "The chat's last words have not reached its user: {reason}.",
    "chat.withheld": lambda d: (
        f"The request got through only without the {'older' if d['is_older'] else 'newest'} part "
        "of the chat, which is now left out."
    ),
    "chat.compacted": lambda d: (
        "The older part of the chat is "
        + ("replaced by a summary." if d["is_summarised"] else "left out, as no summary came.")
    ),
    "signal.outdated": "The protective signal {id} from {source} is too old, and is not acted on.",
    "signal.kept": "A signal is kept for redrive as {redrive}: {error}.",
    "redrive.asked": "{by} asks to redrive signal {seq}.",
    "redrive.refused": "The redrive is refused: {detail}.",
    "world.changed": lambda d: f"The world changes: {shown(rounded(d['changes']))}.",
    "reflex.fired": lambda d: (
        f"The reflex '{d['reflex']}' fires"
        + (f" and closes {', '.join(d['closes'])}." if d["closes"] else ".")
    ),
    "reflex.cleared": "The reflex '{reflex}' no longer holds.",
    "reflex.failed": "The reflex '{reflex}' failed, which counts as unsafe: {error}.",
    "run.ticked": _ticked,
    "reasoner.replied": _replied,
    "reasoner.rejected": "The reply to {tool} is outside its contract: {reason}.",
    "agent.told": _told,
    "plan.accepted": lambda data: f"A plan of {counted(data['tasks'], 'task')} passes its checks.",
    "plan.rejected": "The plan is rejected: {reason}.",
    "plan.reopened": "A new plan is asked for, because {reason}.",
    "strategy.chosen": "{node} picks '{chosen}'.",
    "step.ignored": "The host's step '{task}' is done already, and is not run again.",
    "subtree.grafted": lambda data: f"{data['nodes'][0]['path']} is grafted.",
    "subtree.pruned": "{root} is pruned.",
    "run.started": lambda d: (
        f"A run of '{d['tree']}' starts"
        + ("." if d["key"] in (None, d["tree"]) else f" for {d['key']}.")
    ),
    "run.suspended": lambda d: (
        f"{d['person']} suspends the run."
        if "person" in d
        else f"The run is suspended while the reflex '{d['by']}' holds."
    ),
    "run.resumed": "The run goes on where it was.",
    "run.parked": lambda d: (
        f"The run is parked, as its definition has changed: {'; '.join(d['differences'])}."
    ),
    "run.unparked": "The run fits its definition again.",
    "run.cancelling": "{by} cancels the run.",
    "run.escalated": "A person must clean up after {node}: {reason}.",
    "run.ended": _ended,
    "run.retried": lambda d: (
        f"{d['by']} has {'its failed undo' if d['undos'] else 'the run'} tried again."
    ),
    "run.migrated": lambda d: f"{d['by']} migrates the run: {', '.join(d['migrations'])}.",
    "definition.migrated": lambda d: f"The unit is migrated: {', '.join(d['migrations'])}.",
    "world.migrated": lambda d: f"The world is migrated: {', '.join(d['migrations'])}.",
    "suspend.asked": "{by} asks to suspend {run}.",
    "suspend.refused": "Suspending is refused: {detail}.",
    "resume.asked": "{by} asks to resume {run}.",
    "resume.refused": "Resuming is refused: {detail}.",
    "retry.asked": lambda d: (
        f"{d['by']} asks to retry {d['run']}"
        + (
            ", and states that the person who got its job has not acted."
            if d.get("not_acted")
            else "."
        )
    ),
    "retry.refused": lambda d: f"The retry is refused: {why_refused(d)}.",
    "dismiss.asked": "{by} asks to dismiss {run}.",
    "dismiss.refused": "The dismissal is refused: {detail}.",
    "run.dismissed": lambda d: f"{d['by']} dismisses what went wrong{_because(d.get('reason'))}.",
    "migrate.asked": "{by} asks to migrate {run}.",
    "migrate.refused": "The migration is refused: {detail}.",
    "role.asked": lambda d: (
        f"{d['by']} asks that {d['person']} {'join' if d['holds'] else 'leave'} {d['role']}."
    ),
    "role.changed": lambda d: (
        f"The role {d['role']} is now held by {', '.join(d['holders']) or 'nobody'}."
    ),
    "role.refused": "The change of role is refused: {detail}.",
    "prune.asked": "{by} asks to prune the store.",
    "prune.refused": "Pruning is refused: {detail}.",
    "store.pruned": lambda d: (
        f"All from before {moment(d['before'])} is pruned, with {counted(d['runs'], 'run')}."
    ),
    "store.trimmed": lambda d: f"The retention prunes what is from before {moment(d['before'])}.",
    "driver.retention_set": lambda d: (
        f"The retention is now {d['terms']['keep'] / 1e6:,g} s." if d["terms"] else "All is kept."
    ),
    "run.turns_pruned": lambda d: (
        f"Its past turns since {moment(d['since'])} are pruned, up to here: {d['entries']:,} "
        + ("entry." if d["entries"] == 1 else "entries.")
    ),
    "cancel.asked": "{by} asks to cancel {run}.",
    "cancel.refused": "A cancel is refused: {detail}.",
    "mode.chosen": _mode_chosen,
    "mode.preempted": "Mode none takes over: {reason}.",
    "planner.aborted": "The reflex '{reflex}' aborts the planner.",
    "simplex.switched": _switched,
    "simplex.followed": "The run follows the switch onto the fallback of '{switch}': {reason}.",
    "simplex.shadowed": _shadowed,
    "simplex.repaired": _repaired,
    "simplex.returned": "Control returns to the advanced side of '{switch}'.",
    "switch.released": _released,
    "dwell.failed": "The condition that releases '{switch}' failed, so it does not hold: {error}.",
    "rearm.asked": lambda d: (
        f"{d['by']} asks to re-arm '{d['name']}' for {d['run'] or 'the unit'}."
    ),
    "rearm.refused": "The re-arm is refused: {detail}.",
    "property.broken": lambda d: (
        f"The property '{d['property']}' does not hold.{_evidence(d['evidence'])}"
    ),
    "property.failed": (
        "The property '{property}' failed, and counts as broken until it is re-armed: {error}."
    ),
    "property.rearmed": "{by} re-arms the property '{property}'.",
    "saga.aborted": "{node} is given up, and undoes what it can: {reason}.",
    "retry.scheduled": "{node} will try again after failure {failures}: {reason}.",
    "job.redirected": "The job {node} is to get a new goal.",
    "job.given_up": "The job {node} is given up, as its new goal is refused: {reason}.",
    "job.cancelling": "The job {node} is to be cancelled, and has {seconds:g} s to end.",
    "job.ended": lambda d: (
        f"The job {d['node']} has {'succeeded' if d['ending'] == 'succeeded' else 'ended'}"
        + (" after its cancel." if d["was_asked"] else " already, and needs no cancel.")
    ),
    "job.outdated": "The job {node} has succeeded before it was known to have the newest goal.",
    "job.restarted": "The job {node} starts anew.",
    "deadline.missed": "{node} has missed its deadline.",
    "node.failed": "{node} failed: {error}.",
    "call.proposed": _proposed,
    "call.edited": lambda d: (
        f"{d['by']} changes the call to {call_text(d['tool'], d['arguments'])}."
    ),
    "call.held": "The gate holds {tool}: {reason}.",
    "call.sent": _sent,
    "attempt.ended": lambda d: f"An attempt ends as {d['ending']}{_because(d['reason'])}.",
    "call.done": _done,
    "call.refused": _refused,
    "call.unknown": "The outcome of {tool} is unknown: {reason}.",
    "call.delayed": _delayed,
    "call.resend_refused": "Sending {tool} again is refused ({by}): {reason}.",
    "call.reconciling": "The receiver is asked whether {tool} happened.",
    "call.reconciled": lambda d: (
        f"{d.get('by', 'The receiver')} says that {d['tool']} did not happen"
        f"{_because(d['reason'])}."
    ),
    "call.in_doubt": ("{tool} is in doubt, and a person must settle it (key {key}): {reason}."),
    "call.stop_asked": "{tool} is asked to stop.",
    "call.withdrawn": _withdrawn,
    "call.landed_late": lambda d: (
        f"An old attempt of {d['tool']} has landed late"
        + (", after something newer." if d["is_overtaken"] else ", but nothing is newer.")
    ),
    "turns.lost": lambda d: (
        f"{d['node']} has lost {counted(d['count'], 'turn')} and goes on: {d['reason']}."
    ),
    "call.resumed": "{tool} is wanted again.",
    "call.undone": "{tool} is now undone.",
    "settle.asked": lambda d: (
        f"{d['by']} says that call {d['key']} {'happened' if d['happened'] else 'did not happen'}."
    ),
    "settle.refused": "The settlement is refused: {detail}.",
    "request.opened": _opened,
    "answer.given": _given,
    "answer.refused": "The answer is refused: {detail}.",
    "request.signed": lambda d: (
        f"{d['by']} approves request {d['request']}, which needs {d['lacks']} more"
        f"{_because(d.get('reason'))}."
    ),
    "request.passed": "Request {request} passes to {role}, who may now answer it too.",
    "request.approved": lambda d: (
        f"{d['by']} approves request {d['request']}{_because(d.get('reason'))}."
    ),
    "request.edited": lambda d: (
        f"{d['by']} approves request {d['request']} with changes{_because(d.get('reason'))}."
    ),
    "request.rejected": lambda d: (
        f"{d['by']} rejects request {d['request']}{_because(d.get('reason'))}."
    ),
    "request.answered": lambda d: f"{d['by']} answers {d['request']}: {shown(d['answer'])}.",
    "request.expired": "Request {request} expires with no answer.",
    "request.withdrawn": "Request {request} is withdrawn.",
}
