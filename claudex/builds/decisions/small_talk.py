"""How the demo's Coordinator tells a wish from small talk: by keywords, having no model."""
# ruff: noqa: RUF001 - Chinese and Japanese punctuation.

import re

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


def wishes(transcript: str, joints: re.Pattern[str]) -> list[str]:
    """Of the sentences that ask for something, the parts that speak of the page."""
    return [
        part.strip(" ？")
        for sentence in _SENTENCES.split(transcript)
        if _ASKS.search(sentence) and not _DECLINES.search(sentence)
        for part in joints.split(sentence)
        if _THE_PAGE.search(part)
    ]
