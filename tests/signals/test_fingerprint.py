import pytest

from bt_exec.kernel.build.fingerprint import digest


def guard(body, **names):
    return eval(f"lambda world: {body}", names)


def test_law_3_a_global_that_only_shares_an_attributes_name_is_no_part_of_the_version():
    assert digest(guard("world.paid", paid=1)) == digest(guard("world.paid", paid=2))


@pytest.mark.parametrize(
    "body",
    [
        "world.paid > LIMIT",
        "any(paid > LIMIT for paid in world.payments)",
        "[paid for paid in world.payments if paid > LIMIT]",
        "max(world.payments, key=lambda paid: paid % LIMIT)",
    ],
)
def test_law_3_a_changed_limit_is_another_version_wherever_the_guard_names_it(body):
    assert digest(guard(body, LIMIT=1)) == digest(guard(body, LIMIT=1))
    assert digest(guard(body, LIMIT=1)) != digest(guard(body, LIMIT=2))
