"""The last release, as a checkout to measure beside this one with the same Python and libraries."""

import compileall
import subprocess
from pathlib import Path

from benchmarks.command import ROOT

COMMIT = "9991fb7"
TITLE = f"Commit {COMMIT}"


def checkout(folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        raise SystemExit(f"This clone does not have commit {COMMIT}. Fetch it, or give --no-peers.")
    (root := folder / COMMIT).mkdir()
    subprocess.run(["tar", "-x"], cwd=root, input=archive.stdout, check=True)
    compileall.compile_dir(root, quiet=1)
    return root
