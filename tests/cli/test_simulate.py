from tests.cli.commands import DESK, SAMPLE, bt_exec, request, rows, statuses


def simulate(folder, *lines):
    return bt_exec(folder, "simulate", DESK, "--signals", "-", "--json", stdin=b"".join(lines))


def test_the_sample_day_shows_every_mode_and_writes_no_file(tmp_path):
    ended = bt_exec(tmp_path, "simulate", DESK, "--signals", SAMPLE, "--json")
    modes = {row["mode"] for row in rows(ended)}
    assert modes == {"none", "deterministic", "agent", "hybrid", "human"}
    assert (ended.returncode, ended.stderr, list(tmp_path.iterdir())) == (0, "", [])


def test_the_clock_follows_the_signals_and_never_goes_back(tmp_path):
    ended = simulate(
        tmp_path,
        request("untimed first", 600),
        request("expires", 600, time="2001-01-01T00:00:00Z"),
        request("later", time="2001-01-03T00:00:01Z"),
        request("out of order", 600, time="2000-01-01T00:00:00Z"),
        request("untimed", 600),
    )
    assert list(statuses(ended).values()) == ["failed", "failed", "succeeded", "waiting", "waiting"]


def test_it_stops_a_minute_after_the_last_signal(tmp_path):
    ended = simulate(
        tmp_path,
        request("within", 600, time="2001-01-01T00:00:00Z"),
        request("beyond", 600, time="2001-01-01T00:00:02Z"),
        request("last", time="2001-01-02T23:59:01Z"),
    )
    assert statuses(ended) == {"within": "failed", "beyond": "waiting", "last": "succeeded"}


def test_a_bad_line_is_reported_and_does_not_move_the_clock(tmp_path):
    ended = simulate(
        tmp_path,
        request("open", 600, time="2001-01-01T00:00:00Z"),
        request("bad", -1, time="2030-01-01T00:00:00Z"),
    )
    assert ended.stderr == "line 2: amount: it must be above 0\n"
    assert (ended.returncode, statuses(ended)) == (1, {"open": "waiting"})


def test_the_last_moment_of_the_calendar_is_no_crash(tmp_path):
    ended = simulate(tmp_path, request("A", 600, time="9999-12-31T23:59:59Z"))
    assert statuses(ended) == {"A": "waiting"}
