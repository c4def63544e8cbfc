"""Which kind of day a seed gives."""

from tests.soak.day import Day, theme_of
from tests.soak.talks.day import TalkingDay
from tests.soak.themes import TALKS


def day_of(seed):
    return (TalkingDay if theme_of(seed) in TALKS else Day)(seed)
