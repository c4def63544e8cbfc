"""A server's URL is checked when it is declared, before a wrong one has failed anyone's run."""

from urllib.parse import urlsplit

from bt_exec.model.errors import DefinitionError


def require_url(url: object, where: str) -> None:
    if not (isinstance(url, str) and _is_usable(url)):
        # Not quoted, because it may hold a password.
        raise DefinitionError(f"{where} is not a URL such as http://127.0.0.1:8000.")


def _is_usable(url: str) -> bool:
    try:
        target = urlsplit(url)
        return target.scheme in ("http", "https") and bool(target.hostname) and target.port != 0
    except ValueError:
        return False
