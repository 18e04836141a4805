"""A forge: a bare repository behind a hosted address, and doubles of `gh` and `glab`."""

import json
import sys
from pathlib import Path


class Forge:
    """It must be made before the server starts, which takes its PATH then."""

    def __init__(self, world, shop):
        self._world, self._shop, self.remote = world, shop, shop.add_remote()
        self._file = world.home / "forge.json"
        (world.root / "bin").mkdir()
        world.env["PATH"] = f"{world.root / 'bin'}:{world.env['PATH']}"
        shop.git("config", "remote.origin.pushurl", str(self.remote.path))

    def host(self, address, archived=False, **signed_in):
        self._shop.git("config", "remote.origin.url", address)
        source = Path(__file__).with_name("forge_double.py").read_text()
        for name in ("gh", "glab"):
            (self._world.root / "bin" / name).write_text(f"#!{sys.executable}\n{source}")
            (self._world.root / "bin" / name).chmod(0o755)
        state = {"gh": [], "glab": [], "remote": str(self.remote.path), "archived": archived}
        self._file.write_text(json.dumps(state | signed_in))

    @property
    def opened(self):
        return json.loads(self._file.read_text()).get("opened")
