"""From a plan item's title to steps, and from each step to a commit."""

import json
import re
import subprocess
import sys
import time
import tomllib
import zlib
from collections.abc import Iterator
from html import escape
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from .markup import markup, slot, swap, with_section

PAUSE_SECONDS = 1.2
PAGE, THEME, STYLES = Path("index.html"), Path("theme.css"), Path("styles.css")
STARTER = 'aria-label="A place for your first picture"'


def mentions(keywords: str, text: str) -> bool:
    return bool(re.search(keywords, text.strip(" .!\u3002\uff01"), re.IGNORECASE))


def emit(**fields: str) -> None:
    print(json.dumps(fields), flush=True)


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


CONTENT = tomllib.loads(resource("content.toml"))


def theme_with(properties: dict[str, str]) -> str:
    theme = read(THEME)
    for name, value in properties.items():
        theme = swap(rf"{name}: [^;]*", f"{name}: {value}", theme)
    return theme


class Step(NamedTuple):
    subject: str
    said: str
    files: dict[Path, str]


class Builder:
    def __init__(self, intent: str, titles: list[str]) -> None:
        asked, page = " ".join(titles), read(PAGE)
        self.bakery = mentions(CONTENT["bakery"], f"{intent} {asked}") or 'id="crust"' in page
        kana, han = "[\u3040-\u30ff]", "[\u4e00-\u9fff]"
        if not mentions(f"{kana}|{han}", asked):
            self.language = "en"
        else:
            self.language = "ja" if mentions(f"{kana}|営業", asked + intent + page) else "zh"

    def text(self, text: dict[str, str] | str) -> str:
        return str((CONTENT["words"][text] if isinstance(text, str) else text)[self.language])

    def steps(self, title: str) -> Iterator[Step]:
        """Each is made from the files as the one before has left them."""
        parts = [key for key, part in CONTENT["parts"].items() if mentions(part["keywords"], title)]
        looks = [look for look in CONTENT["looks"] if mentions(look["keywords"], title)]
        is_site = mentions(CONTENT["site"], title) or not (parts or looks)
        opens = STARTER in read(PAGE) and bool(is_site or parts)
        if opens:
            yield self.opening(title if is_site else self.text("welcome"))
        for name in parts:
            yield self.part(name)
        for mood, properties in ((look["name"], look["properties"]) for look in looks):
            said = self.text("said look").format(self.text(mood))
            yield Step(f"Make the colours {mood['en']}", said, {THEME: theme_with(properties)})
        if not (opens or parts or looks):
            yield self.unknown(title)

    def opening(self, title: str) -> Step:
        if self.bakery:
            name, eyebrow = self.text("bakery"), self.text("bakery eyebrow")
            heading, lead = self.text("bakery heading"), self.text("bakery lead")
            picture = resource("drawing.svg").strip().format(label=self.text("bakery picture"))
        else:
            subject = (
                re.sub(CONTENT["around_subject"], "", title, flags=re.IGNORECASE).strip() or title
            )
            name = heading = escape(subject[:1].upper() + subject[1:])
            eyebrow, lead = self.text("welcome"), self.text("lead")
            picture = slot(self.text("picture"), "landscape")
        main = f"""<main>
      <section class="hero">
        <div>
          <p class="eyebrow">{eyebrow}</p>
          <h1>{heading}</h1>
          <p class="lead">{lead}</p>
          <div class="actions"></div>
        </div>
        {picture}
      </section>
    </main>"""
        page = read(PAGE)
        for pattern, new in {
            r"<html[^>]*>": f'<html lang="{self.language}">',
            r"<title>.*?</title>": f"<title>{name}</title>",
            r'<a class="brand".*?</a>': f'<a class="brand" href="./">{name}</a>\n      <nav></nav>',
            r"<main>.*</main>": main,
            r"<p>This is a starting page.*?</p>": f"<p>{self.text('footer')}</p>",
        }.items():
            page = swap(pattern, new, page)
        theme = {THEME: theme_with(CONTENT["bakery_look"])} if self.bakery else {}
        return Step("Add the opening section", self.text("said opening"), theme | {PAGE: page})

    def part(self, key: str) -> Step:
        part = CONTENT["parts"][key] | (
            CONTENT["bakery_menu"] if key == "menu" and self.bakery else {}
        )
        name, page = self.text(part["name"]), read(PAGE)
        if f'id="{key}"' not in page:
            header = f"""<p class="eyebrow">{name}</p>
          <h2>{self.text(part["heading"])}</h2>
          <p class="note">{self.text("sample")}</p>"""
            page = with_section(page, key, header, *markup(key, self.text(part["lines"])))
            page = swap("</nav>", f'<a href="#{key}">{name}</a></nav>', page)
            if (buttons := page.count('<a class="button')) < 2:
                button = f'<a class="button{" quiet" * buttons}" href="#{key}">{name}</a>'
                page = re.sub(r'(<div class="actions">.*?)(?=</div>)', rf"\1{button}", page)
        said = self.text("said part").format(name)
        return Step(f"Add the {part['name']['en'].lower()} section", said, {PAGE: page})

    def unknown(self, title: str) -> Step:
        key, page = f"part-{zlib.crc32(title.encode()):08x}", read(PAGE)
        if f'id="{key}"' not in page:
            header = f"<h2>{escape(title)}</h2>"
            page = with_section(page, key, header, *markup(key, self.text("unknown")))
        said = self.text("said unknown").format(title)
        return Step(f"Mark a place for: {title[:50]}", said, {PAGE: page})

    def commit(self, step: Step) -> None:
        files = {path: text for path, text in step.files.items() if text != read(path)}
        if not files:
            emit(say=self.text("said same"))
            return
        if 'class="demo-label"' not in (page := files.get(PAGE) or read(PAGE)):
            label = f'  <aside class="demo-label">{self.text("label")}</aside>\n  </body>'
            files = {
                STYLES: read(STYLES) + "\n" + resource("styles.css"),
                **files,
                PAGE: swap("</body>", label, page),
            }
        for path in files:
            emit(edit=str(path))
        time.sleep(PAUSE_SECONDS)
        for path, text in files.items():
            draft = path.with_name(f".{path.name}.draft")  # The preview never sees half a file.
            draft.write_text(text, encoding="utf-8")
            draft.replace(path)
        subprocess.run(["git", "add", "-A"], check=True)
        subprocess.run(
            ["git", "commit", "--quiet", "--file", "-"], input=step.subject.encode(), check=True
        )
        emit(say=step.said)


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    titles = [" ".join(item["title"].replace("\0", "").split()) for item in request["items"]]
    builder = Builder(request["intent"], titles)
    for title in titles:
        for step in builder.steps(title):
            builder.commit(step)
