"""Gives a world a Claudex with a third engine: a copy of the package, and one more folder."""

import shutil
import sys
from pathlib import Path

import claudex

TESTS = Path(__file__).parents[1]


def add_parrot(world):
    """Returns the engine's folder. `python -m claudex` finds the copy in its working folder."""
    copy = shutil.copytree(Path(claudex.__file__).parent, world.root / "claudex")
    world.forks = False
    program = world.root / "parrot"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I "{TESTS}/support/parrot_cli.py"\n')
    program.chmod(0o755)
    world.env |= {"PARROT_PATH": str(program), "PARROT_URL": world.model.url}
    return shutil.copytree(TESTS / "engines/parrot", copy / "engines/parrot")
