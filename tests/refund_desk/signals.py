"""The desk's signals, as CloudEvents."""

from itertools import count

_ids = count(1)


def event(type, source, data=None, **attributes):
    envelope = {"specversion": "1.0", "id": f"e{next(_ids)}", "source": source, "type": type}
    return envelope | ({} if data is None else {"data": data}) | attributes


def requested(order="A", amount="19.90", reason="damaged", **attributes):
    data = {"order": order, "amount": amount, "reason": reason}
    return event("refund.requested", "shop", data, **attributes)


def closed(order="A"):
    return event("order.closed", "shop", {"order": order})


def compromised(**attributes):
    return event("credential.compromised", "security", **attributes)


def rotated(**attributes):
    return event("credential.rotated", "security", **attributes)
