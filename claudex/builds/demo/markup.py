"""The HTML of the demo's sections."""

import re


def swap(pattern: str, new: str, text: str) -> str:
    """`new` is taken as it is: the user's words may hold a backslash."""
    return re.sub(pattern, lambda _: new, text, count=1, flags=re.DOTALL)


def slot(description: str, shape: str) -> str:
    return (
        f'<div class="image-slot" role="img" data-shape="{shape}" aria-label="{description}"></div>'
    )


def markup(part: str, lines: str) -> tuple[str, str]:
    """A section's classes, and what goes under its heading."""
    rows = [line.split("|") for line in lines.splitlines()]

    def each(line: str) -> str:
        return "".join(f"\n          {line.format(*row)}" for row in rows) + "\n        "

    match part:
        case "menu":
            entries = each("<div><dt>{0}<small>{2}</small></dt><dd>{1}</dd></div>")
            return "section", f'<dl class="rows columns">{entries}</dl>'
        case "hours" | "contact":
            entries = each("<div><dt>{0}</dt><dd>{1}</dd></div>")
            return "section split", f'<dl class="rows card">{entries}</dl>'
        case "gallery":
            return "section", f'<div class="cards">{each(slot("{0}", "square"))}</div>'
        case "prices":
            card = '<article class="card"><h3>{0}</h3><p class="price">{1}</p><p>{2}</p></article>'
            return "section", f'<div class="cards">{each(card)}</div>'
        case "questions":
            entries = each("<details><summary>{0}</summary><p>{1}</p></details>")
            return "section split", f"<div>{entries}</div>"
        case _:
            return "section split", f'<p class="lead">{lines}</p>'


def with_section(page: str, key: str, header: str, classes: str, body: str) -> str:
    section = f"""
      <section class="{classes}" id="{key}">
        <header>
          {header}
        </header>
        {body}
      </section>
    </main>"""
    return swap(r" *</main>", section, page)
