"""Make docs/images from the running product. It needs the test tools, and no account."""

import importlib
import tempfile
from contextlib import closing
from pathlib import Path

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def main() -> None:
    # Imported by name, because the tests' code has no types for mypy to check.
    browser, scenes, support = map(
        importlib.import_module, ("tests.page.browser", "tests.page.scenes", "tests.support.world")
    )
    IMAGES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(support.World(Path(folder))) as world,
        browser.chromium(whole=True) as chromium,
    ):
        scenes.play(chromium, world, IMAGES)
    print(*sorted(IMAGES.glob("*.png")), sep="\n")


if __name__ == "__main__":
    main()
