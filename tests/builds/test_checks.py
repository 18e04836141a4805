import io
import tarfile

import pytest

from claudex.builds import checks, error_text, templates
from claudex.builds.checks import site_archive
from claudex.protocol.failures import Refusal
from tests.builds.stage import HOME, staged, tar_of
from tests.support.node import sandbox_in


def names(site):
    return {path.relative_to(site).as_posix() for path in site.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("kind", ["bubblewrap", "host"])
def test_react_passes_from_its_first_commit_whatever_is_in_the_workspace(tmp_path, kind):
    with staged(tmp_path / "build", "react", kind=kind) as react:
        react.write({HOME: "Not committed, and not TypeScript."})
        before = names(react.workspace)
        assert react.check({}, tmp_path / "site") == []
        assert names(react.workspace) == before
    assert '<script type="module"' in (tmp_path / "site" / "index.html").read_text()


def test_a_type_error_reads_the_same_on_any_line_and_still_leaves_a_site(react, tmp_path):
    code = 'export function Home() { const loaves: number = "3"; return <p>{loaves}</p>; }'
    errors = react.check({HOME: code}, tmp_path / "site")
    assert errors == [f"{HOME}: error TS2322: Type 'string' is not assignable to type 'number'."]
    assert react.check({HOME: "\n\n  " + code}, tmp_path / "site") == errors
    assert "index.html" in names(tmp_path / "site")


@pytest.mark.parametrize(
    ("path", "code", "words"),
    [
        (HOME, "export function Home() { return <p>; }", "Unexpected token"),
        (HOME, 'import "left-out"; export const Home = () => null;', "left-out"),
        ("src/styles.css", '@import "tailwindcss"; p { @apply no-such; }', "no-such"),
        ("vite.config.ts", 'throw new Error("Bad settings");', "Bad settings"),
        ("vite.config.ts", 'import "left-out";', "left-out"),
        ("vite.config.ts", "process.exit(0);", "The build ended early."),
    ],
)
def test_a_build_error_is_stable_and_leaves_no_site(react, tmp_path, path, code, words):
    errors = react.check({path: code}, tmp_path / "site")
    assert words in errors[0]
    assert "/tmp" not in " ".join(errors)
    assert react.check({path: "\n\n" + code}, tmp_path / "site") == errors
    assert not (tmp_path / "site").exists()


async def test_missing_packages_are_not_blamed_on_the_commit(tmp_path):
    sandbox = sandbox_in(tmp_path / "build", "bubblewrap", tmp_path / "no-packages")
    await sandbox.resume()
    with pytest.raises(Refusal, match="packages are not installed"):
        await checks.check(sandbox, "react", tar_of(templates.files("react")), tmp_path / "site")


def test_a_static_commit_is_its_own_site(static, tmp_path):
    assert static.check({"about/index.html": "Us"}, tmp_path / "site") == []
    assert names(tmp_path / "site") == {*templates.files("static"), "about/index.html"} - {
        ".gitignore"
    }


def unpack(source, site):
    with tarfile.open(fileobj=io.BytesIO(source)) as archive:
        site_archive.unpack(archive, ".", site)


def test_only_plain_files_inside_the_site_are_unpacked(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    files = {"../up": "x", f"{outside}/absolute": "x", "a/../../up": "x", "link/through": "x"}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, kind in {"link": tarfile.SYMTYPE, "hard": tarfile.LNKTYPE}.items():
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, str(outside)
            archive.addfile(member)
        links = packed.getvalue()
    unpack(links + tar_of(files), tmp_path / "site")
    assert names(tmp_path) == {"site/link/through"}
    assert not (tmp_path / "site" / "link").is_symlink()


@pytest.mark.parametrize(
    "files", [{"a": "x" * 11}, dict.fromkeys("abc", ""), {"a": "", "a/b": ""}, {"a" * 300: ""}]
)
def test_a_site_that_cannot_be_kept_leaves_nothing(tmp_path, monkeypatch, files):
    monkeypatch.setattr(site_archive, "MAX_BYTES", 10)
    monkeypatch.setattr(site_archive, "MAX_FILES", 2)
    with pytest.raises(ValueError, match="The site has"):
        unpack(tar_of(files), tmp_path / "site")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("error", "words"),
    [
        ("Could not load http://127.0.0.1:5000/src/a.tsx?t=17", "Could not load src/a.tsx"),
        ("/workspace/src/a.tsx:3:14: \x1b[31mBad\x1b[0m (3:14)", "src/a.tsx: Bad"),
        ("Bad\n 3 | const a\n   | ^\n    at run (a.js:1:1)", "Bad"),
        ("Open from 7:00 to 18:30?", "Open from 7:00 to 18:30?"),
    ],
)
def test_errors_lose_only_what_shifts(error, words):
    assert error_text.stable([error, error, ""], "/workspace") == [words]
