"""The limit on open files is raised, and running out is not taken for a missing CLI."""

import errno
import os
import sys
from contextlib import ExitStack

import pytest

from claudex.app import open_pool
from claudex.settings import Settings
from tests.support.socket_client import connect

AS_ON_A_MAC = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
from claudex.__main__ import main
main()
"""


def test_a_server_that_starts_with_256_holds_more_connections_than_that(world):
    server = world.serve(program=[sys.executable, "-c", AS_ON_A_MAC])
    with ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(connect(server))
        assert server.http.get("/api/health", timeout=20).status_code == 200
    assert "Cannot accept" not in server.log.read_text()


@pytest.mark.parametrize(
    ("number", "kind", "words"),
    [
        (errno.EMFILE, "engine_crashed", "too many files open"),
        (errno.ENOMEM, "engine_crashed", os.strerror(errno.ENOMEM)),
        (errno.ENOENT, "engine_missing", os.strerror(errno.ENOENT)),
    ],
)
async def test_a_failed_launch_names_its_cause(tmp_path, provider, number, kind, words):
    def launch(spawn):
        raise OSError(number, os.strerror(number))

    async with open_pool(Settings(tmp_path, "live"), tmp_path, launch) as pool:
        problem = (await pool.describe(provider)).problem
    assert (problem.kind, words in problem.detail) == (kind, True)
