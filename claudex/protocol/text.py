"""Making text from a user or a model safe to encode and short enough to show."""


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


def tail(text: str, limit: int) -> str:
    """The end of `text`, marked if something was cut."""
    return well_formed(text if len(text) <= limit else "…" + text[-limit:])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def diff_lines(sign: str, text: str) -> str:
    """`text` as the added or removed lines of a diff."""
    return "".join(f"{sign}{line}\n" for line in text.splitlines())
