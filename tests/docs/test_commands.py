"""The manual's commands run, or, if they need a server or a model, are at least well formed."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer

from bt_exec.cli.app import app
from tests.cli.commands import PATIENCE, environment
from tests.docs.pages import NOTEBOOKS, PAGES, README, ROOT, blocks, columns, each, spans, text_of

GROUP = typer.main.get_command(app)
COMMANDS = {name: GROUP.get_command(None, name) for name in GROUP.list_commands(None)}
FLAGS = {
    name: {"--help", *(flag for p in command.params for flag in p.opts + p.secondary_opts)}
    for name, command in COMMANDS.items()
}
FLAG = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
# These pages also give the flags of the project's own scripts.
FOR_DEVELOPERS = ("development.md", "performance.md")


def lines_of(block):
    return block.replace("\\\n", " ").splitlines()


def whole_commands(text):
    """The words after `bt-exec` in each line of a shell block."""
    prompted = [
        line for block in blocks(text, "console") for line in lines_of(block) if line[:2] == "$ "
    ]
    for line in prompted + [line for block in blocks(text, "sh") for line in lines_of(block)]:
        for command in re.findall(r"(?<![\w'-])bt-exec ([^&|;]*)", line):
            yield shlex.split(command, comments=True)


def mentions(text):
    """Commands in prose and tables, which may leave out arguments and the program's name."""
    for heading, code in columns(text):
        if under := re.fullmatch(r"(?:Option of )?`(bt-exec[a-z ]*?)(?: …)?`", heading):
            is_own = (lambda span: span[0] != "-") if under[1] == "bt-exec" else bool
            yield from (f"{under[1]} {span}" for span in filter(is_own, code))
    for span in spans(text):
        if span.partition(" ")[0] in COMMANDS and " " in span:
            yield f"bt-exec {span}"
        elif span.startswith(("bt-exec ", "--")):
            yield span


def is_right(mention):
    allowed = set().union(*FLAGS.values(), ["--version"])
    if command := re.match(r"bt-exec ([a-z]\S*)", mention):
        if command[1] not in FLAGS:
            return False
        allowed = FLAGS[command[1]]
    return set(FLAG.findall(mention)) <= allowed


def parse(words):
    COMMANDS[words[0]].make_context(words[0], words[1:])


@each(PAGES + NOTEBOOKS)
def test_commands_and_flags_exist(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = text_of(page)
    for words in whole_commands(text):
        parse(words)
    wrong = [mention for mention in mentions(text) if not is_right(mention)]
    assert [m for m in wrong if m[0] != "-" or page.name not in FOR_DEVELOPERS] == []


def test_the_manual_tells_of_every_command():
    told = {span.removeprefix("bt-exec ").split()[0] for p in PAGES for span in spans(text_of(p))}
    assert set(COMMANDS) - told == set()


@pytest.mark.parametrize(
    "text",
    [
        "`bt-exec explian RUN`",
        "`runs --all`",
        "`--whole`",
        "| `bt-exec …` | Does |\n|---|---|\n| `list` | |\n",
        "| Option of `bt-exec verify` | Does |\n|---|---|\n| `--seed N` | |\n",
    ],
)
def test_a_wrong_mention_is_noticed(text):
    assert not all(map(is_right, mentions(text)))


@pytest.mark.parametrize("line", ["runs --all", "approve 6f7c378736", "init blank a b"])
def test_a_wrong_command_is_noticed(line):
    [words] = whole_commands(f"```sh\nX=1 bt-exec {line} && cd a  # b\n```")
    with pytest.raises(Exception, match=r"No such option|Missing|unexpected extra"):
        parse(words)


def self_contained(page):
    """The lines of the page's shell blocks that hold only commands that end by themselves."""
    is_plain = re.compile(r"bt-exec (?!serve|worker)").match
    found = map(lines_of, blocks(text_of(page), "sh"))
    return [line for lines in found if all(map(is_plain, lines)) for line in lines]


@each([page for page in PAGES if self_contained(page)])
def test_shell_blocks_run(page, tmp_path):
    for folder in ("trees", "reflexes"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    command = [sys.executable, "-m", "tests.docs.typist", "\n".join(self_contained(page))]
    subprocess.run(command, cwd=tmp_path, env=environment(), check=True, timeout=PATIENCE)


def test_the_readmes_first_screen_runs(tmp_path):
    """From its third line on: tests/test_installing.py has the installs."""
    venv, install, *lines = lines_of(blocks(text_of(README), "sh")[0])
    assert " venv " in venv
    assert install.startswith("pip install . ")
    script = "\n".join(lines).replace("bt-exec ", f"{shlex.quote(sys.executable)} -m bt_exec ")
    printed = subprocess.check_output(
        ["sh", "-ec", script], cwd=tmp_path, env=environment(), text=True, timeout=PATIENCE
    )
    assert "9 runs: 6 succeeded, 3 waiting." in printed
    assert "It is waiting for finance" in printed
    assert "finance approves" in printed
