"""What `bt-exec verify trees.blank` explores, and what must hold there."""

import bt_exec as bt
from bt_exec.temporal import count, done
from trees.blank.app import LONGEST_UNREAD, Draft, MessageCame, draft, reply, unit

examples = bt.Examples(
    unit,
    signals=[MessageCame(sender="ann", text="Hello")],
    # What a model may say: a draft on each side of the limit, and one outside the contract.
    results={
        draft: [Draft(text="x" * LONGEST_UNREAD), Draft(text="x" * (LONGEST_UNREAD + 1)), "no"]
    },
)

examples.require("one reply at most", count(done(reply)) <= 1)
