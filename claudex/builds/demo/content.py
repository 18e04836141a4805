"""What the demo knows: the keywords that it listens for, and its words in three languages."""
# ruff: noqa: E501, RUF001 - Prepared lines, and their Chinese and Japanese.

from typing import NamedTuple


class Text(NamedTuple):
    en: str
    zh: str
    ja: str


class Part(NamedTuple):
    keywords: str
    name: Text
    heading: Text
    # A line each: a label, then after each `|` a value and a remark.
    lines: Text


SITE = r"\b(web ?)?site\b|\b(home ?|landing )page\b|\bpage for\b|网站|網站|主页|サイト|ホームページ"
BAKERY = r"\bbak(ery|er|ehouse)\b|\bbread\b|面包|麵包|烘焙|パン屋|ベーカリー"
AROUND_SUBJECT = (
    r"^.*?\b(site|website|page) (for|about) |^(请|帮我|[给为做建]|一个)+|的?[做建]?(一?个)?网站$"
    r"|の?(ウェブ)?(サイト|ホームページ).*$"
)

PARTS = {
    "menu": Part(
        r"\bmenu\b|菜单|菜單|メニュー|お品書き",
        Text("Menu", "菜单", "メニュー"),
        Text("On the menu", "今日菜单", "本日のメニュー"),
        Text(
            "Soup of the day|6.50|With bread\nGarden salad|8.00|Leaves and herbs\nVegetable tart|9.50|Served warm\nCoffee or tea|3.00|By the cup",
            "每日例汤|¥22|配面包\n田园沙拉|¥28|时蔬与香草\n蔬菜挞|¥32|温热供应\n咖啡或茶|¥18|单杯",
            "本日のスープ|¥650|パン付き\nガーデンサラダ|¥800|葉野菜とハーブ\n野菜のタルト|¥950|温めて提供\nコーヒー・紅茶|¥450|一杯ずつ",
        ),
    ),
    "hours": Part(
        r"\bhours\b|\bopening times\b|营业时间|營業時間|営業時間|定休日",
        Text("Opening hours", "营业时间", "営業時間"),
        Text("Come by and say hello", "欢迎来坐坐", "お気軽にどうぞ"),
        Text(
            "Tuesday to Friday|7:00 – 18:00\nSaturday|8:00 – 16:00\nSunday|8:00 – 13:00\nMonday|Closed",
            "周二至周五|7:00 – 18:00\n周六|8:00 – 16:00\n周日|8:00 – 13:00\n周一|休息",
            "火曜〜金曜|7:00 – 18:00\n土曜|8:00 – 16:00\n日曜|8:00 – 13:00\n月曜|定休日",
        ),
    ),
    "about": Part(
        r"\babout( us\b| me\b| section| page|$)|\b(our|my) story\b|关于|简介|私たちについて|紹介|概要",
        Text("About", "关于我们", "私たちについて"),
        Text("How it all began", "我们的故事", "はじまりの物語"),
        Text(
            "This is the place for your story: how you started, what you care about, and why people come back.",
            "在这里讲述你的故事：如何起步，在意什么，大家为什么愿意再来。",
            "ここにあなたの物語を。始めたきっかけ、大切にしていること、選ばれる理由。",
        ),
    ),
    "contact": Part(
        r"\bcontacts?\b|\bin touch\b|\baddress\b|联系|聯絡|地址|問い?合わ?せ|連絡|アクセス",
        Text("Contact", "联系方式", "お問い合わせ"),
        Text("Get in touch", "与我们联系", "ご連絡はこちら"),
        Text(
            "Email|hello@example.com\nPhone|Your number\nAddress|Your street and town",
            "邮箱|hello@example.com\n电话|你的电话号码\n地址|你的地址",
            "メール|hello@example.com\n電話|あなたの電話番号\n住所|あなたの住所",
        ),
    ),
    "gallery": Part(
        r"\b(gallery|photos?|pictures?)\b|相册|图库|照片|图片|ギャラリー|写真",
        Text("Gallery", "相册", "ギャラリー"),
        Text("A look inside", "走近看看", "写真で見る"),
        Text(
            "The entrance in morning light\nWork in progress, close up\nThe finished result",
            "晨光中的门口\n制作过程的特写\n完成的作品",
            "朝の光が差す入口\n作業中の手元\nできあがり",
        ),
    ),
    "prices": Part(
        r"\b(prices?|pricing|rates)\b|价格|价目|價格|料金|価格|値段",
        Text("Prices", "价格", "料金"),
        Text("Simple prices", "价格一目了然", "わかりやすい料金"),
        Text(
            "Small|15|To try it out\nRegular|30|For every week\nLarge|60|For an occasion",
            "小份|¥50|先试一试\n标准|¥100|适合每周\n大份|¥200|适合特别的日子",
            "スモール|¥1,500|お試しに\nレギュラー|¥3,000|毎週のご利用に\nラージ|¥6,000|特別な日に",
        ),
    ),
    "questions": Part(
        r"\b(faqs?|questions)\b|常见问题|问答|質問|Q&A",
        Text("Questions", "常见问题", "よくある質問"),
        Text("Good to know", "你可能想知道", "ご利用の前に"),
        Text(
            "Can I order ahead?|Say here how much notice you need.\nHow can I pay?|List the ways to pay here.\nIs there step-free access?|Describe the way in here.",
            "可以预订吗？|在这里说明需要提前多久。\n如何付款？|在这里列出付款方式。\n有无障碍通道吗？|在这里介绍入口的情况。",
            "予約はできますか？|何日前までに必要かをここに。\n支払い方法は？|使える支払い方法をここに。\n段差はありますか？|入口の様子をここに。",
        ),
    ),
}
BAKERY_MENU = PARTS["menu"]._replace(
    heading=Text("From the oven today", "今日新鲜出炉", "本日の焼きたて"),
    lines=Text(
        "Country sourdough|6.50|Slow-risen, with a dark crust\nButter croissant|3.20|Folded over three days\nBaguette|3.00|Baked morning and noon\nCardamom bun|3.80|With pearl sugar\nSeeded rye|5.80|Sunflower, flax and malt\nApple tart|4.50|Thin slices, salted caramel",
        "乡村酸面包|¥38|慢发酵，外皮焦香\n黄油可颂|¥16|三天层层折叠\n法棍|¥18|早晨和中午出炉\n豆蔻卷|¥20|撒珍珠糖\n杂粮黑麦|¥32|葵花籽、亚麻籽与麦芽\n苹果挞|¥26|薄切苹果，海盐焦糖",
        "カンパーニュ|¥780|長時間発酵、香ばしい皮\nクロワッサン|¥320|三日かけて折り込み\nバゲット|¥380|朝と昼に焼き上げ\nカルダモンロール|¥400|パールシュガーをのせて\nライ麦パン|¥680|ひまわりの種と亜麻仁\nりんごのタルト|¥520|薄切りりんごと塩キャラメル",
    ),
)

# Keywords, a name, and the properties to set in theme.css.
LOOKS = {
    r"\bwarm(er|$| colou?rs| tones)|\bcos(y|ier)\b|暖色|温暖|暖一|更暖|温か|暖か|あたたか": (
        Text("warmer", "更温暖", "より温かい印象"),
        {"--hue": "40", "--paper-hue": "72", "--tint": "0.023", "--vivid": "0.13"},
    ),
    r"\b(cooler|colder|cool colou?rs|cool$)|冷色|冷一|更冷|清爽|涼し|クール|寒色": (
        Text("cooler", "更清爽", "より涼しい印象"),
        {"--hue": "240", "--paper-hue": "225", "--tint": "0.014", "--vivid": "0.1"},
    ),
    r"\bdark(er|$| mode| theme)|深色|暗色|暗一|更暗|暗く|ダーク": (
        Text("darker", "更深", "より暗い配色"),
        {"color-scheme": "dark"},
    ),
    r"\b(lighter|brighter|light mode|light theme)|浅色|亮一|更亮|明るく|ライトモード": (
        Text("lighter", "更明亮", "より明るい配色"),
        {"color-scheme": "light"},
    ),
}
BAKERY_LOOK = {"--hue": "160", "--paper-hue": "90", "--tint": "0.016", "--vivid": "0.065"}

WORDS = {
    "label": Text("Scripted demo · sample content", "脚本演示 · 示例内容", "スクリプトのデモ · サンプル内容"),
    "sample": Text("A sample, to be replaced with your own.", "示例内容，请换成你自己的。", "サンプルです。実際の内容に置き換えてください。"),
    "footer": Text("Made by a script, not by a model. All details are samples.", "由脚本而非模型生成，所有内容均为示例。", "モデルではなくスクリプトが作成しました。内容はすべてサンプルです。"),
    "welcome": Text("Welcome", "欢迎", "ようこそ"),
    "lead": Text("A sentence or two about what you do, and who it is for, goes here.", "在这里用一两句话介绍你做什么、为谁而做。", "何をしているのか、誰のためなのかを、ここに一言で。"),
    "picture": Text("A picture that says who you are", "一张代表你的图片", "あなたらしさが伝わる写真"),
    "bakery": Text("Your Bakery", "你的面包店", "あなたのパン屋"),
    "bakery eyebrow": Text("Baked every morning", "每天清晨现烤", "毎朝、焼きたて"),
    "bakery heading": Text("Good bread takes its time.", "好面包，值得慢慢等。", "いいパンは、ゆっくり育つ。"),
    "bakery lead": Text("Flour, water, salt and a long night’s rest. Shaped by hand, and still warm when the door opens.", "面粉、水、盐，再加一整夜的等待。手工整形，开门时还带着余温。", "小麦粉と水と塩、そしてひと晩の眠り。手で形づくり、開店のときにはまだ温かく。"),
    "bakery picture": Text("A drawing of a round loaf, baguettes and wheat", "圆面包、法棍和麦穗的插画", "丸いパンとバゲットと麦の穂のイラスト"),
    "unknown": Text("The demo’s script has nothing prepared for this. A real engine would design and write it here.", "演示脚本没有为此准备内容。真正的引擎会在这里完成设计和文案。", "デモのスクリプトには、この内容の用意がありません。実際のエンジンなら、ここに作り上げます。"),
    "said opening": Text("I set up the page and its opening section.", "我搭好了页面和开头部分。", "ページの土台と冒頭を作りました。"),
    "said part": Text("I added “{}”, with sample content.", "我添加了“{}”，内容为示例。", "「{}」をサンプル内容で追加しました。"),
    "said unknown": Text("This script has nothing prepared for “{}”, so I marked its place.", "脚本没有为“{}”准备内容，所以我先留出了位置。", "「{}」の用意がないため、場所だけ確保しました。"),
    "said look": Text("I made the colours {}.", "我把配色调得{}了。", "{}にしました。"),
    "said same": Text("The page already has that, so I changed nothing.", "页面已经是这样了，所以没有改动。", "すでにそうなっているため、変更していません。"),
}  # fmt: skip
