"""The demo's builder: a script in the place of an engine, in a `static` build's workspace.

It reads `{"intent": …, "items": [{"id": …, "title": …, "stance": …, "pointed": …}]}` as one line,
matches each title against a few keywords, and adds or removes prepared sections, committing each.
It writes `{"edit": path}` before a change and `{"say": text}` for its words. All it knows of
earlier runs is the page itself, so it carries on from a restored checkpoint.

It runs in a sandbox, on the standard library alone, which is why its imports are relative.
"""

import io
import zipfile
from importlib import resources


def archive() -> bytes:
    """This package as one file that Python can run."""
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as zipped:
        zipped.writestr("__main__.py", "from demo.script import main\nmain()\n")
        for file in resources.files(__package__).iterdir():
            if file.is_file():
                zipped.writestr(f"demo/{file.name}", file.read_bytes())
    return packed.getvalue()
