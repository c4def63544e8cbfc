"""`bt-exec init`."""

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
_SUFFIXES = (".py", ".json", ".jsonl")
_ALSO_NEEDS = {
    "blank": [],
    "refund-desk": [],
    "airline-desk": [],
    "incident-response": ["reflexes"],
    "rover": [],
}


def init(
    name: Annotated[str, typer.Argument(metavar="NAME", help=", ".join(_ALSO_NEEDS))],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if need be.")],
) -> None:
    """Copy an application into a folder, as a start for your own. No file is overwritten."""
    module = name.replace("-", "_")
    if (name := module.replace("_", "-")) not in _ALSO_NEEDS:
        raise WrongCall(f"there is no '{brief(name, 40)}'. Give one of {', '.join(_ALSO_NEEDS)}.")
    files = _files_in(f"trees/{module}", *_ALSO_NEEDS[name])
    if taken := next((file for file in files if _differs(folder, file)), None):
        raise bt.Error(f"{folder / taken} is in the way. Nothing was written.")
    for file in [*files, Path("trees/__init__.py")]:
        if not (folder / file).exists():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes((_HOME / file).read_bytes())
    say(f"{folder / 'trees' / module} has {name}, in {counted(len(files), 'file')}. In {folder}:")
    app = f"trees.{module}"
    say(f"  {command_line('draw', app)}")
    for sample in (f for f in files if f.suffix == ".jsonl" and "episodes" not in f.name):
        say(f"  {command_line('run', app, '--signals', sample.as_posix(), '--db', 'store.db')}")
    say(f"  {command_line('check', app)}")
    say(f"  {command_line('verify', app)}")


def _files_in(*folders: str) -> list[Path]:
    found = (path for folder in folders for path in (_HOME / folder).rglob("*"))
    return sorted(path.relative_to(_HOME) for path in found if path.suffix in _SUFFIXES)


def _differs(folder: Path, file: Path) -> bool:
    there = folder / file
    return there.exists() and (there.is_dir() or there.read_bytes() != (_HOME / file).read_bytes())
