"""Making text from a user or a model safe to encode and short enough to show."""

import re

LEFT_OUT = re.compile(r"\n\[… (\d[\d,]{0,14}) characters left out …\]\n")
_MARK_ROOM = 50


def well_formed(text: str) -> str:
    """Join surrogate halves that belong together, and turn the rest into U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def headline(text: str, limit: int) -> str:
    """The start of `text` on one line."""
    line = " ".join(well_formed(text.lstrip()[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def head(text: str, limit: int) -> str:
    """The start of `text`, marked if something was cut."""
    return well_formed(text if len(text) <= limit else text[:limit] + "…")


def both_ends(text: str, limit: int) -> str:
    """The start and the end of `text`, around a mark that `LEFT_OUT` matches."""
    if len(text) > limit:
        start = max(limit - _MARK_ROOM, 0) // 2
        end = len(text) - start
        mark = f"\n[… {full_length(text[start:end]):,} characters left out …]\n"
        text = text[:start] + mark + text[end:]
    return well_formed(text)


def full_length(text: str) -> int:
    """How long `text` was before `both_ends` cut it."""
    marks = LEFT_OUT.finditer(text)
    return len(text) + sum(int(mark[1].replace(",", "")) - len(mark[0]) for mark in marks)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def diff_lines(sign: str, text: str) -> str:
    """`text` as the added or removed lines of a diff."""
    return "".join(f"{sign}{line}\n" for line in text.splitlines())


def mentions(text: str, path: str) -> bool:
    """Anything may follow but more of a path: `@a.txt.` names a.txt, and `@a.txt.bak` does not."""
    more = r"[./-]*[0-9A-Z_a-z\u00c0-\u024f\u1e00-\u1eff]"
    return re.search(f"@{re.escape(path)}(?!{more})", text) is not None
