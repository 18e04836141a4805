"""Stands in for `gh` or `glab`, whichever it is called as. It takes only flags that they have.

`forge.json` in the home folder says where it is signed in, and keeps what it has opened.
"""

import argparse
import json
import subprocess
import sys
import textwrap
from pathlib import Path

program, state_file = Path(sys.argv[0]).name, Path.home() / "forge.json"
state = json.loads(state_file.read_text())
parser = argparse.ArgumentParser(program, allow_abbrev=False)


def leave(status, words):
    boxed = "\n   ERROR  \n\n" + textwrap.indent(textwrap.fill(words, 50), "  ")  # As glab does.
    sys.stderr.write(f"{words if program == 'gh' else boxed}\n")
    sys.exit(status)


if sys.argv[1:3] == ["auth", "status"]:
    parser.add_argument("--hostname", required=True)
    sys.exit(parser.parse_args(sys.argv[3:]).hostname not in state[program])

if program == "gh":
    command, flags = ["pr", "create"], {"--base": "base", "--head": "branch", "--body": "body"}
else:
    command = ["mr", "create"]
    flags = {"--target-branch": "base", "--source-branch": "branch", "--description": "body"}
    parser.add_argument("--head")
    parser.add_argument("--yes", action="store_true", required=True)  # Or it would ask.
for flag, name in {**flags, "--title": "title", "--repo": "repo"}.items():
    parser.add_argument(flag, dest=name, required=True)
parser.add_argument("--draft", action="store_true")
assert sys.argv[1:3] == command
asked = parser.parse_args(sys.argv[3:])

if asked.repo.split("/")[2] not in state[program]:
    if program == "gh":
        leave(4, "To get started with GitHub CLI, please run:  gh auth login")
    leave(1, "GET https://gitlab.com/api/v4/projects/x: 401 {message: 401 Unauthorized}")
pushed = ["git", "-C", state["remote"], "show-ref", "-q", asked.branch.rpartition(":")[2]]
if subprocess.run(pushed).returncode or state.get("archived"):
    leave(1, "pull request create failed: GraphQL: Repository was archived so is read-only")
url = asked.repo + ("/pull/7" if program == "gh" else "/-/merge_requests/7")
if "opened" in state and program == "gh":
    ends = f'"{asked.branch}" into branch "{asked.base}"'
    leave(1, f"a pull request for branch {ends} already exists:\n{url}")
if "opened" in state:
    leave(
        1, "409 {message: [Another open merge request already exists for this source branch: !7]}"
    )
state_file.write_text(json.dumps(state | {"opened": vars(asked)}))
sys.stdout.write(f"{url}\n")
