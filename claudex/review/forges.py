"""Where a remote is hosted, and that host's page for opening a pull request."""

import re
from urllib.parse import quote, urlencode, urlsplit

import msgspec

_SCP_LIKE = re.compile(r"(?:[^/@]+@)?([^/:]+):(?!//)(.+)")
_SSH_ALIASES = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_PROGRAMS = {"github": "gh", "gitlab": "glab"}


class Home(msgspec.Struct, frozen=True):
    """A repository on the web. It never holds the user name or token of the remote's address."""

    scheme: str
    host: str
    path: str

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.host}/{quote(self.path)}"

    @property
    def owner(self) -> str:
        return self.path.partition("/")[0]

    @property
    def program(self) -> str | None:
        """The one for its forge, if the host's name tells which that is."""
        return next((program for word, program in _PROGRAMS.items() if word in self.host), None)


def home_of(address: str) -> Home | None:
    """None for a folder."""
    if found := _SCP_LIKE.fullmatch(address):
        address = f"ssh://{found[1]}/{found[2]}"
    try:
        parts = urlsplit(address)
    except ValueError:
        return None
    path = parts.path.strip("/").removesuffix(".git")
    if not parts.hostname or not path:
        return None
    if parts.scheme in ("http", "https"):
        return Home(parts.scheme, parts.netloc.rpartition("@")[2].lower(), path)
    return Home("https", _SSH_ALIASES.get(parts.hostname, parts.hostname), path)


def compare_link(source: Home, target: Home, branch: str, base: str) -> str:
    if source.program == "glab":
        ends = {"merge_request[source_branch]": branch, "merge_request[target_branch]": base}
        return f"{source.url}/-/merge_requests/new?{urlencode(ends)}"
    if "bitbucket" in source.host:
        return f"{source.url}/pull-requests/new?{urlencode({'source': branch, 'dest': base})}"
    fork = "" if source == target else f"{quote(source.owner)}:"
    # As GitHub, Gitea and Forgejo all spell it.
    return f"{target.url}/compare/{quote(base)}...{fork}{quote(branch)}?expand=1"
