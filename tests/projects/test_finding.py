"""Rename, archive, search, and the way to a folder."""


def found(server, query):
    return {hit["chatId"] for hit in server.get("/api/search", q=query)["hits"]}


def test_search_finds_short_words_in_any_script_and_takes_them_literally(demo):
    said = {
        "zh": "我们明天去北京开会",
        "ja": "ﾃｽﾄの結果を確認",
        "en": "x " * 60 + 'Ünïcode c++ and 100% of foo-bar, a"b',
    }
    turns = {chat: demo.say(text, chat=chat).turn_id for chat, text in said.items()}
    queries = {
        "北京": "zh",
        "結果": "ja",
        "テスト": "ja",
        "üNÏCODE C++": "en",
        "%": "en",
        'a"b': "en",
    }
    for query, chat in queries.items():
        assert found(demo, query) == {chat}, query
    assert found(demo, "_") == found(demo, "北京 結果") == found(demo, " ") == set()
    assert found(demo, "no model was called") == set(said)
    (hit,) = demo.get("/api/search", q="foo-bar")["hits"]
    assert (hit["turnId"], "100% of foo-bar" in hit["snippet"]) == (turns["en"], True)


def test_rename_and_archive(demo):
    def listed(**query):
        return [chat["title"] for chat in demo.get("/api/chats", **query)["chats"]]

    demo.say("first words")
    assert demo.http.patch("/api/chats/c", json={"title": " "}).status_code == 400
    demo.http.patch("/api/chats/c", json={"title": "Quince jam", "archived": True})
    assert (listed(), listed(archived="true")) == ([], ["Quince jam"])
    assert found(demo, "quince") == {"c"}
    demo.say("more")
    assert listed() == ["Quince jam"]


def test_the_folder_picker_starts_at_home_and_hides_what_is_hidden(world, demo):
    for name in ("b", "A"):
        (world.home / name).mkdir()
    (world.home / "file").touch()
    expected = {"path": str(world.home), "parent": str(world.root), "folders": ["A", "b"]}
    assert demo.get("/api/folders") == expected


def test_claudex_dot_opens_the_folder_on_the_running_server(world, demo):
    folder = world.root / "my project & co"
    folder.mkdir()
    done = world.run(".", "--no-browser", cwd=folder)
    spelt = str(folder).replace("/", "%2F").replace(" ", "%20").replace("&", "%26")
    assert (done.returncode, done.stdout) == (0, f"{demo.printed_url}&project={spelt}\n")
