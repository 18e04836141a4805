"""How well a picture suits a slot, or a commit a step, by their words and shapes."""

import math
import re
import unicodedata
from itertools import pairwise

from claudex.builds.pictures.records import Shape

_RATIOS: dict[Shape, float] = {"wide": 16 / 9, "landscape": 4 / 3, "square": 1, "portrait": 3 / 4}
_LEAST_SHOWN = 0.6
_FILLERS = (
    "a an the of in on at to for with and or from by into over its their our your is are "
    "photo photograph picture image img close up"
)
_PLAIN_VERBS = re.compile(r"\b(add|make|put|show|section)\b|添加|增加|を?追加", re.IGNORECASE)
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]+")


def keywords(text: str) -> list[str]:
    """Its words in order, once each, less those that say nothing of what is shown."""
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", text).lower())
    return [word for word in dict.fromkeys(words) if word not in _FILLERS.split()]


def shared_words(one: str, another: str) -> int:
    return len(_terms(one) & _terms(another))


def names(subject: str, title: str) -> bool:
    """Whether a commit's subject has every word that sets a step's title apart."""
    wanted = _terms(_PLAIN_VERBS.sub(" ", title))
    return bool(wanted) and wanted <= _terms(subject)


def badly_cropped(width: int, height: int, shape: Shape) -> bool:
    return abs(math.log(width / height / _RATIOS[shape])) > -math.log(_LEAST_SHOWN)


def _terms(text: str) -> set[str]:
    """Chinese and Japanese have no spaces, so there each pair of characters counts as a word."""
    text = " ".join(keywords(text))
    pairs = {a + b for run in _UNSPACED.findall(text) for a, b in pairwise(run)}
    return pairs | {word.removesuffix("s") for word in _UNSPACED.sub(" ", text).split() if word[1:]}
