import pytest

from tests.projects.conftest import home as home
from tests.projects.folders import commit, write


@pytest.fixture
def repository(project, world, home):
    write(project, {"app.py": "one\n", "src/lib.py": "lib\n", ".gitignore": ".env*\nbuilt/\n"})
    commit(project)
    return project
