"""The file system that a process sees, as bwrap's options. Whatever is not named is not there."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

_SYSTEM = [Path(path) for path in ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix/store")]
_SETTINGS = (
    *("alternatives", "ca-certificates", "crypto-policies", "ld.so.cache", "localtime"),
    *("pki/ca-trust", "pki/tls/certs", "ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf"),
)
# npm's global configuration, which can hold a token.
_PRIVATE = (Path("/usr/etc"), Path("/usr/local/etc"))


@dataclass(frozen=True, slots=True)
class View:
    """The keys are paths inside."""

    hidden: Sequence[Path] = ()  # Even if they lie in a folder that is shown.
    installed: Sequence[Path] = ()  # Read-only, each at its own path.
    readable: Mapping[str, Path] = field(default_factory=dict)  # Left out if it does not exist.
    writable: Mapping[str, Path] = field(default_factory=dict)
    links: Mapping[str, Path] = field(default_factory=dict)
    written: Mapping[str, bytes] = field(default_factory=dict)

    def options(self, descriptors: Mapping[str, int]) -> list[str]:
        """`descriptors` has an open file for each of `written`."""
        return [str(word) for option in self._options(descriptors) for word in option]

    def _options(self, descriptors: Mapping[str, int]) -> Iterator[tuple[object, ...]]:
        yield "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"
        for path in _SYSTEM:
            if path.is_symlink():
                yield "--symlink", path.readlink(), path
            else:
                yield "--ro-bind-try", path, path
        for name in _SETTINGS:
            yield "--ro-bind-try", f"/etc/{name}", f"/etc/{name}"
        hidden = {path.resolve() for path in (*_PRIVATE, *self.hidden) if path.is_dir()}
        covered = sorted(path for path in hidden if _within(path.parent, _SYSTEM))
        for path in covered:
            yield "--tmpfs", path
        for path in sorted(set(self.installed)):
            shows_a_secret = any(secret.is_relative_to(path) for secret in hidden)
            if not shows_a_secret and (_within(path, covered) or not _within(path, _SYSTEM)):
                yield "--ro-bind-try", path, path
        for inside, path in self.readable.items():
            yield "--ro-bind-try", path, inside
        for inside, path in self.links.items():
            yield "--symlink", path, inside
        for inside, descriptor in descriptors.items():
            yield "--file", descriptor, inside
        # Last, so that bwrap follows no link that an earlier process left in one of them.
        for inside, path in self.writable.items():
            yield "--bind", path, inside
        for path in (*covered, Path("/dev"), Path("/")):
            yield "--remount-ro", path


def _within(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
