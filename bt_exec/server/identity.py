"""Who a token is, and what each name may do. Only digests of tokens are kept."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, Self

from bt_exec.model.errors import Error

TOKENS = "BT_EXEC_TOKENS"
ADMINS = "BT_EXEC_ADMINS"
AGENTS = "BT_EXEC_AGENTS"
OPERATORS = "BT_EXEC_OPERATORS"
READERS = "BT_EXEC_READERS"
SOURCES = "BT_EXEC_SOURCES"
OWNER = "admin"
AGENT = "agent"
LONGEST_NAME = 200
SHORTEST_TOKEN = 20

Right = Literal["read", "operate", "administer"]

_TOKEN = re.compile(r"[!-~]+")
_ANOTHER_PAIR = re.compile(r";\w+=[^=]")
_FORM = "Its value has the form shop=TOKEN,fiona=TOKEN."


class WrongSetting(Error):
    """Its message never quotes the setting of tokens."""


@dataclass(frozen=True, slots=True)
class Caller:
    name: str
    roles: list[str]
    rights: list[Right]


class Identities:
    def __init__(
        self,
        tokens: Collection[tuple[str, str]],
        operators: Collection[str] = (),
        readers: Collection[str] = (),
        admins: Collection[str] = (),
        sources: Collection[tuple[str, str]] = (),
        agents: Collection[tuple[str, str]] = (),
    ) -> None:
        """`tokens` are pairs of a name and a token. A name may have several.

        `sources` are pairs of a name and a source that it may send as, besides its own.
        `agents` are pairs of a name and a gateway that it may call, or no text for them all.
        """
        self._digests = [(_digest(token), name) for name, token in tokens]
        self._admins, self._operators, self._readers = set(admins), set(operators), set(readers)
        self._owner: str | None = None
        self.names = list(dict.fromkeys(name for name, _ in tokens))
        self._sources = {name: {name} for name in self.names}
        self.agents = {name: {gateway for n, gateway in agents if n == name} for name, _ in agents}
        if len(dict(self._digests)) != len(set(self._digests)):
            raise WrongSetting(f"{TOKENS} gives one token to two names. Give each its own.")
        for setting, names in ((ADMINS, admins), (OPERATORS, operators), (READERS, readers)):
            if not set(names) <= set(self.names):
                raise WrongSetting(f"{setting} has a name that has no token in {TOKENS}.")
            if both := sorted(self.agents.keys() & set(names)):
                raise WrongSetting(
                    f"{both[0]} is in both {AGENTS} and {setting}, so it could have its own calls "
                    "let through. Give the agent a name and a token of its own."
                )
        if not self.agents.keys() <= set(self.names):
            raise WrongSetting(f"{AGENTS} has a name that has no token in {TOKENS}.")
        for name, source in sources:
            if name not in self._sources:
                raise WrongSetting(f"{SOURCES} has a name that has no token in {TOKENS}.")
            self._sources[name].add(source)

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        tokens, operators, readers, admins, sources, agents = (
            [item.strip() for item in environment.get(setting, "").split(",") if item.strip()]
            for setting in (TOKENS, OPERATORS, READERS, ADMINS, SOURCES, AGENTS)
        )
        return cls(
            [_pair(item, place) for place, item in enumerate(tokens, 1)],
            operators,
            readers,
            admins,
            [_source(item, place) for place, item in enumerate(sources, 1)],
            [_agent(item, place) for place, item in enumerate(agents, 1)],
        )

    @classmethod
    def with_new_tokens(cls, agents: Collection[str]) -> tuple[Self, dict[str, str]]:
        """For whoever started the process, who could write the store anyway, and their agents."""
        tokens = {name: secrets.token_urlsafe(32) for name in (OWNER, *agents)}
        identities = cls(tokens.items(), admins=[OWNER], agents=[(name, "") for name in agents])
        identities._owner = OWNER
        return identities, tokens

    def name_of(self, token: str) -> str | None:
        given = _digest(token)
        names = [name for digest, name in self._digests if hmac.compare_digest(digest, given)]
        return names[0] if names else None

    def is_owner(self, name: str) -> bool:
        """It holds the token that was made at the start, which may speak as any source."""
        return name == self._owner

    def sources_of(self, name: str) -> Collection[str]:
        return self._sources[name]

    def may_call(self, name: str, gateway: str) -> bool:
        return not self.agents.get(name, set()).isdisjoint(("", gateway))

    @property
    def operators(self) -> list[str]:
        """The admins are among them."""
        return sorted(self._operators | self._admins)

    def rights_of(self, name: str, *, holds_a_role: bool) -> list[Right]:
        """A role lets its holder read, and answer for that role. All else is given by name.

        An agent has no right, whatever role it is given, or it could approve its own calls.
        """
        if name in self.agents:
            return []
        if name in self._admins:
            return ["read", "operate", "administer"]
        if name in self._operators:
            return ["read", "operate"]
        return ["read"] if holds_a_role or name in self._readers else []


def _pair(item: str, place: int) -> tuple[str, str]:
    name, _, token = (part.strip() for part in item.partition("="))
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and token.strip("=")):
        raise WrongSetting(f"item {place} of {TOKENS} is not NAME=TOKEN. {_FORM}")
    if name[0] in "\"'" or _ANOTHER_PAIR.search(token):
        # Docker's --env-file and Windows' `set` keep quotes. No token would then be the one meant.
        raise WrongSetting(f"item {place} of {TOKENS} has a quote or a semicolon. {_FORM}")
    if not _TOKEN.fullmatch(token):
        raise WrongSetting(f"token {place} of {TOKENS} must be ASCII with no space. {_FORM}")
    if len(token) < SHORTEST_TOKEN:
        raise WrongSetting(
            f"token {place} of {TOKENS} has under {SHORTEST_TOKEN} characters, so it could be "
            "guessed. Make one with 'openssl rand -hex 24'."
        )
    return name, token


def _source(item: str, place: int) -> tuple[str, str]:
    name, _, source = (part.strip() for part in item.partition("="))
    if not (name and source):
        raise WrongSetting(
            f"item {place} of {SOURCES} is not NAME=SOURCE. "
            "Its value has the form broker=shop,broker=security."
        )
    return name, source


def _agent(item: str, place: int) -> tuple[str, str]:
    name, equals, gateway = (part.strip() for part in item.partition("="))
    if not name or (equals and not gateway):
        raise WrongSetting(f"item {place} of {AGENTS} is neither NAME nor NAME=GATEWAY.")
    return name, gateway


def _digest(token: str) -> bytes:
    """Of one length, so that comparing tells nothing of a token's."""
    return hashlib.sha256(token.encode()).digest()
