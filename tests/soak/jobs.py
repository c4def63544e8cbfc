"""Jobs at their receiver. Each ends in its own time, or soon after a cancel that it heeds."""

from tests.soak.senders import Letter
from tests.soak.spec import SECOND


class Jobs:
    """A job is named by the key of its start."""

    def __init__(self, random, driver):
        self._random, self._driver = random, driver
        self._endings, self._written = {}, 0

    def start(self, job):
        self._after(self._random.choice([0, 1]), self._write, "progress", job)
        is_good = self._random.random() < 0.6
        self._after(self._random.choice([0, 2, 6, 6, 25]), self._end, job, is_good)

    def cancel(self, job):
        if self._random.random() < 0.85:
            self._after(self._random.choice([0, 1, 3]), self._end, job, False)

    def tell_again(self):
        """A run that a restore has started anew may have begun after its job had ended."""
        for job, is_good in self._endings.items():
            self._write("ended", job, is_good=is_good)

    def _end(self, job, is_good):
        if job not in self._endings:
            self._endings[job] = is_good
            self._write("ended", job, is_good=is_good)

    def _write(self, type, job, **more):
        self._written += 1
        data = {"job": job, **more}
        self._driver.post(Letter(f"j{self._written}", "desk", type, data, self._driver.now, None))

    def _after(self, seconds, do, *given):
        self._driver.send_off(self._driver.now + seconds * SECOND, lambda _: do(*given), None)
