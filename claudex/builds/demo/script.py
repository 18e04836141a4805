"""From a plan item's title to steps, and from each step to a commit."""

import json
import re
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from functools import partial
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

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
    explained: bool = False  # `said` holds even if it changes nothing.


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

    def steps(self, title: str, stance: str, pointed: str) -> list[Callable[[], Step]]:
        """Each is made from the files as the one before has left them."""
        parts = [key for key, part in CONTENT["parts"].items() if mentions(part["keywords"], title)]
        if stance != "add":
            parts = parts or [key for key in CONTENT["parts"] if f"#{key}" in pointed]
            return [partial(self.removal, key) for key in parts if stance == "remove"]
        if renamed := re.search(CONTENT["rename"], title, re.IGNORECASE):
            return [partial(self.rename, next(filter(None, renamed.groups())))]
        is_site = mentions(CONTENT["site"], title)
        colours = CONTENT["colours"] if not parts and mentions(CONTENT["recolour"], title) else []
        looks = [
            each for each in (*CONTENT["looks"], *colours) if mentions(each["keywords"], title)
        ]
        steps = [
            *(partial(self.part, key) for key in parts),
            *(partial(self.look, n) for n in looks),
        ]
        if STARTER in read(PAGE) and (is_site or parts or not looks):
            name = title if is_site or not parts else self.text("welcome")
            return [partial(self.opening, name), *steps]
        return [*steps]

    def look(self, look: dict[str, Any]) -> Step:
        mood, theme = look["name"], theme_with(look["properties"])
        said = self.text("said look").format(self.text(mood))
        return Step(self.text("did look").format(self.text(mood)), said, {THEME: theme})

    def rename(self, name: str) -> Step:
        name, page = name.strip(CONTENT["quotes"]), read(PAGE)
        for tag in ("<title>", "<h1>", '<a class="brand" href="./">'):
            page = swap(f"{re.escape(tag)}[^<]*", tag + escape(name), page)
        return Step(self.text("did title"), self.text("said title").format(name), {PAGE: page})

    def removal(self, key: str) -> Step:
        part, page = CONTENT["parts"][key], read(PAGE)
        page = swap(rf'\n *<section class="[^"]*" id="{key}">.*?</section>\n', "", page)
        page = re.sub(rf'<a [^>]*href="#{key}">.*?</a>', "", page)
        said = self.text("said absent" if page == read(PAGE) else "said removed")
        subject = self.text("did removal").format(self.text(part["name"]).lower())
        return Step(subject, said.format(self.text(part["name"])), {PAGE: page}, explained=True)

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
        return Step(self.text("did opening"), self.text("said opening"), theme | {PAGE: page})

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
        return Step(self.text("did part").format(name.lower()), said, {PAGE: page})

    def commit(self, step: Step, mark: str) -> None:
        files = {path: text for path, text in step.files.items() if text != read(path)}
        if not files:
            emit(say=step.said if step.explained else self.text("said same"))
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
        message = f"{step.subject}\n\n{mark}".encode()
        subprocess.run(["git", "commit", "--quiet", "--file", "-"], input=message, check=True)
        emit(say=step.said)


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    titles = [" ".join(item["title"].replace("\0", "").split()) for item in request["items"]]
    builder = Builder(request["intent"], titles)
    for title, item in zip(titles, request["items"], strict=True):
        steps = builder.steps(title, item["stance"], item["pointed"])
        for step in steps:
            builder.commit(step(), f"Step: {item['id']}{' done' * (step is steps[-1])}")
        if not steps:
            emit(say=builder.text("said unknown").format(title))
