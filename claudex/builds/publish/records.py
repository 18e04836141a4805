"""What is stored of a build's publications."""

from typing import Literal

from msgspec.structs import replace

from claudex.protocol.records import Record

Host = Literal["netlify", "git"]

_REMEMBERED = 100


class Target(Record, frozen=True):
    to: Host
    remote: str | None = None
    branch: str | None = None


class Publication(Target, frozen=True, kw_only=True):
    """`url` is None for a git host whose address we cannot know."""

    commit: str
    url: str | None
    published_at: float

    @property
    def target(self) -> Target:
        return Target(self.to, self.remote, self.branch)


class Published(Record, frozen=True):
    """`history` is newest first. The site's id is stored before its first deploy is tried."""

    netlify_site: str | None = None
    history: tuple[Publication, ...] = ()

    def latest_at(self, target: Target) -> Publication | None:
        return next((each for each in self.history if each.target == target), None)

    def after(self, new: Publication) -> "Published":
        others = (p for p in self.history if (p.target, p.commit) != (new.target, new.commit))
        return replace(self, history=(new, *others)[:_REMEMBERED])
