"""How the demo's Coordinator tells one wish from another, and from small talk: by keywords."""
# ruff: noqa: RUF001 - Chinese and Japanese punctuation.

import re
from typing import Literal

_SENTENCES = re.compile(r"(?<=[.!?])\s|(?<=[。！？])|\n")
_ASKS = re.compile(
    r"\b(add|make|build|put|show|include|change|want|needs?|should|let['’]?s|(we|i)['’]?d like"
    r"|would like|(can|could) (we|you|it)|(how|what) about|please|a (web)?site for)\b"
    r"|加|做|改|换|換|放|要|想|请|請|把|作|入れ|載せ|して|しよう|しましょう|たい|ほしい|欲しい|お願い",
    re.IGNORECASE,
)
_DECLINES = re.compile(
    r"\b(not|no|never|\w+n['’]t)\b|不要|不用|不需要|不想|别加|別加|ないで|いらない|要らない",
    re.IGNORECASE,
)
_THE_PAGE = re.compile(
    r"\b((web ?)?site|(home ?)?page|section|heading|title|footer|button|logo|font|colou?rs?|menu"
    r"|opening (hours|times)|contact (details|form)|address|gallery|photos|pictures|prices|faqs?"
    r"|(it|look) (a (bit|little) )?(warmer|cooler|darker|lighter|brighter))\b"
    r"|网站|網站|网页|網頁|页面|頁面|主页|标题|按钮|颜色|配色|[暖冷深浅]色|菜单|菜單|营业时间|營業時間"
    r"|联系方式|地址|相册|照片|图片|价格|價格|常见问题"
    r"|サイト|ページ|見出し|ボタン|色を|メニュー|営業時間|問い合わせ|連絡先|ギャラリー|写真|料金",
    re.IGNORECASE,
)


_JOINTS = re.compile(
    r"[,;]\s|\b(?:with|then|plus|but)\b|(?=\bwithout\b)|[、，；]|\band\b", re.IGNORECASE
)
_COURTESY = re.compile(
    r"(hi|hello|hey)( there)?|thanks?( you)?( very much| a lot)?|please|ok(ay)?|great|nice|perfect"
    r"|你好|您好|谢谢|謝謝|好的|こんにちは|ありがとう(ございます)?",
    re.IGNORECASE,
)
_SITE_FOR = re.compile(r"\b(site|website|page) (for|about)\b", re.IGNORECASE)
_RENAMES = re.compile(r"\b(title|heading|name)\b.* to |(标题|標題|名字).*[改换換]", re.IGNORECASE)
_ADDS = re.compile(r"\b(add|make|put|show|include|change)\b|加|做|改|作っ", re.IGNORECASE)
_REMOVES = re.compile(
    r"\b(remove|delete|drop|hide|get rid of|take (out|off|away|down))\b|\btake\b.*\b(out|off)$"
    r"|删|刪|去掉|移除|拿掉|削除|消して|消さ|外して",
    re.IGNORECASE,
)
_UNWANTED = re.compile(
    r"\b((don['’]?t|do not|no longer) (want|need|like)|no|without)\b"
    r"|不(想?要|需要|用)(?![再把加做改删刪去移拿])|いらない|要らない|不要",
    re.IGNORECASE,
)
_DOUBTS = re.compile(
    r"\b(dont|too|less|undo|stop|instead)\b|太|别|別|撤销|すぎ|やめ|戻", re.IGNORECASE
)
_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u4e00-\u9fff]")
# What it answers when it has planned something, and when it has not.
_REPLIES = {
    "en": (
        "Simulated Coordinator: I added to the plan: {}.",
        "Simulated Coordinator: I added nothing to the plan. "
        "The demo can add or remove a section, and change the colours or the title.",
    ),
    "zh": (
        "模拟协调员：已加入计划：{}。",
        "模拟协调员：没有向计划添加任何内容。演示可以添加或删除板块，以及更改配色或标题。",
    ),
    "ja": (
        "シミュレーションのコーディネーター：計画に追加しました：{}。",
        "シミュレーションのコーディネーター：計画には何も追加していません。"
        "デモでできるのは、セクションの追加と削除、配色やタイトルの変更です。",
    ),
}


def reply(request: str, titles: list[str]) -> str:
    """In the language of the request."""
    language = "ja" if _KANA.search(request) else "zh" if _HAN.search(request) else "en"
    return _REPLIES[language][not titles].format("; ".join(titles))


def stance(wish: str) -> Literal["add", "remove", "leave"]:
    """When in doubt the page is left alone, which is never the opposite of what was said."""
    if _SITE_FOR.search(wish) or (_RENAMES.search(wish) and not _DECLINES.match(wish)):
        return "add"
    declines = _DECLINES.search(wish) or _DOUBTS.search(wish)
    if _REMOVES.search(wish):
        return "leave" if declines or _ADDS.search(wish) else "remove"
    if _UNWANTED.search(wish) and not _ADDS.search(wish):
        return "remove"
    return "leave" if declines else "add"


def typed(request: str) -> list[str]:
    """Each thing that it asks for."""
    parts = (part for sentence in _SENTENCES.split(request) for part in _parts(sentence))
    return [part for part in parts if part and not _COURTESY.fullmatch(part)]


def spoken(transcript: str) -> list[str]:
    """Of the sentences that ask for something, the parts that speak of the page."""
    return [
        part
        for sentence in _SENTENCES.split(transcript)
        if _ASKS.search(sentence) and not _DECLINES.search(sentence)
        for part in _parts(sentence)
        if _THE_PAGE.search(part)
    ]


def _parts(sentence: str) -> list[str]:
    """A name is not cut in two, and nor is a list of things to remove."""
    sentence, parts, start = sentence.strip(" .!?。！？"), [], 0
    if _KANA.search(sentence) and stance(sentence) != "add":  # Its verb comes last.
        return [sentence]
    for joint in _JOINTS.finditer(sentence):
        part, rest = sentence[start : joint.start()].strip(), sentence[joint.end() :].strip()
        named = _RENAMES.search(part) or (joint[0].lower() == "and" and _SITE_FOR.search(part))
        if _ADDS.match(rest) or not (named or stance(part) != "add"):
            parts.append(part)
            start = joint.end()
    return [*parts, sentence[start:].strip()]
