"""`bt-exec init`."""

import re
from keyword import iskeyword
from pathlib import Path
from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.output import command_line, say
from bt_exec.model.errors import brief
from bt_exec.views.text import counted

_PACKAGE = Path(bt.__file__).parent
# A wheel has them as data. In a checkout they stand beside the package.
_HOME = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
_TREES = Path("trees/__init__.py")
_SUFFIXES = (".py", ".json", ".jsonl")
_ALSO_NEEDS = {
    "blank": [],
    "refund-desk": [],
    "airline-desk": [],
    "incident-response": ["reflexes"],
    "rover": [],
}
_NAME = typer.Option("--name", metavar="NAME", help="What to call the copy's unit and package.")


def init(
    template: Annotated[str, typer.Argument(metavar="TEMPLATE", help=", ".join(_ALSO_NEEDS))],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if need be.")],
    name: Annotated[str | None, _NAME] = None,
) -> None:
    """Copy an application into a folder, as a start for your own. No file is overwritten."""
    if (template := template.replace("_", "-")) not in _ALSO_NEEDS:
        known = ", ".join(_ALSO_NEEDS)
        raise WrongCall(f"there is no '{brief(template, 40)}'. Give one of {known}.")
    name = template if name is None else name
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", name) or iskeyword(name):
        advice = "Give one that can name a package, such as order-desk."
        raise WrongCall(f"--name is '{brief(name, 40)}'. {advice}")
    files = _files_of(template, name)
    if taken := next((file for file in files if _differs(folder / file, files[file])), None):
        raise bt.Error(f"{folder / taken} is in the way. Nothing was written.")
    for file, content in {**files, _TREES: (_HOME / _TREES).read_bytes()}.items():
        if not (folder / file).exists():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(content)
    say(f"{folder / _package(name)} has {name}, in {counted(len(files), 'file')}. In {folder}:")
    app = ".".join(_package(name).parts)
    say(f"  {command_line('draw', app)}")
    for sample in (f for f in files if f.suffix == ".jsonl" and "episodes" not in f.name):
        say(f"  {command_line('run', app, '--signals', sample.as_posix(), '--db', 'store.db')}")
    say(f"  {command_line('check', app)}")
    say(f"  {command_line('verify', app)}")


def _package(name: str) -> Path:
    return Path("trees", name.replace("-", "_"))


def _files_of(template: str, name: str) -> dict[Path, bytes]:
    """By where they go. The package's name and the unit's are changed, in the snapshot too."""
    old, new = _package(template), _package(name)
    package = rf"(?<=\btrees[./]){old.name}\b".encode()
    unit = rf'((?:Unit\(|"units": {{)\s*"){template}"'.encode()
    files = {}
    for home, place in {old: new, **{Path(n): Path(n) for n in _ALSO_NEEDS[template]}}.items():
        for path in sorted((_HOME / home).rglob("*")):
            if path.suffix in _SUFFIXES:
                content = re.sub(package, new.name.encode(), path.read_bytes())
                content = re.sub(unit, rf'\1{name}"'.encode(), content)
                files[place / path.relative_to(_HOME / home)] = content
    return files


def _differs(there: Path, content: bytes) -> bool:
    return there.exists() and (there.is_dir() or there.read_bytes() != content)
