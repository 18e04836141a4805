"""A workspace in a sandbox with its preview, run on a thread so that a test can drive a browser."""

import io
import re
import tarfile
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager, suppress

import psutil
import trio

from claudex.builds import checks, templates
from claudex.builds.preview import live
from claudex.sandbox import commands
from tests.support.node import sandbox_in, shared_packages

HEADING = "Your page begins here."
HOME = "src/pages/Home.tsx"


def tar_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def until(condition, describe=lambda: ""):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, f"It never came true. {describe()}"
        time.sleep(0.02)
    return value


class Stage:
    def __init__(self, folder, template, kind):
        self.template = template
        self.workspace = folder / "workspace"
        home = shared_packages() if template == "react" else folder
        self.sandbox = sandbox_in(folder, kind, home)
        self.heard = []  # The errors and viewers at each call of `changed`.

    async def run(self, port, ready):
        await self.sandbox.resume()
        self.write(templates.files(self.template))
        self.preview = live.Preview(await live.listen(port), self._changed)
        self.url = self.preview.url
        self._token = trio.lowlevel.current_trio_token()
        with trio.CancelScope() as self._scope:
            ready.set_result(None)
            await self.preview.run()
        await self.sandbox.pause()

    def _changed(self):
        self.heard.append((self.preview.errors, self.preview.viewers))

    def call(self, function, *args):
        return trio.from_thread.run(function, *args, trio_token=self._token)

    def show(self):
        self._token.run_sync_soon(self.preview.show, self.sandbox, self.template)

    def stop(self):
        self._token.run_sync_soon(self._scope.cancel)

    def write(self, files):
        for name, content in files.items():
            path = self.workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def edit(self, name, old, new):
        text = (self.workspace / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def command(self, *argv, stdin=b""):
        done = self.call(lambda: commands.run(self.sandbox, argv, stdin=stdin))
        assert done.status == 0, done.stderr
        return done.stdout.decode()

    def open(self, page):
        """Show the template in `page`, and wait until the preview has heard that it is well."""
        self.show()
        page.goto(self.url)
        page.get_by_text(HEADING).wait_for()
        until(lambda: self.preview.viewers)
        assert self.call(self.preview.home_errors) == []

    def check(self, changes, site):
        source = tar_of(templates.files(self.template) | changes)
        return self.call(checks.check, self.sandbox, self.template, source, site)

    def kill_server(self):
        def is_server(process):
            with suppress(psutil.Error, OSError):
                named = re.search("--strictPort|static_server", " ".join(process.cmdline()))
                return named and self.workspace.samefile(f"/proc/{process.pid}/cwd")
            return False

        servers = list(filter(is_server, psutil.Process().children(recursive=True)))
        assert servers
        servers[-1].kill()

    def expect_errors(self, errors):
        until(lambda: self.preview.errors == errors, lambda: self.preview.errors)


@contextmanager
def staged(folder, template, port=None, kind="bubblewrap"):
    stage, ready = Stage(folder, template, kind), Future()
    crashes = []

    def run():
        try:
            trio.run(stage.run, port, ready)
        except BaseException as error:
            crashes.append(error) if ready.done() else ready.set_exception(error)

    thread = threading.Thread(target=run)
    thread.start()
    ready.result()
    try:
        yield stage
    finally:
        assert not crashes, crashes
        stage.stop()
        thread.join()
