"""Histories: drawing one, playing it against the oracle, and cutting a failing one down."""

from collections import Counter, defaultdict
from itertools import zip_longest
from typing import NamedTuple

from tests.soak.dialogue import oracle

PROVIDERS = ("claude", "codex")
# Steps that hold for the whole history.
SPARES = "keep spare engines"
REFUSING = {provider: f"the service of {provider} refuses carried calls" for provider in PROVIDERS}
_BLOWS = ["stop", "stop", "stop", "death", "death", "restart", "crash", "loss", "prepare"]
_LONG_REPLY = 45  # Pieces. An engine may be given a long handoff in another way.
_WORDS = ("", "", " 漢字😀", " $skill", " @file", ' "quoted"')


class Send(NamedTuple):
    """The model says `pieces`, and ends as `ending` says unless a `blow` comes first.

    `redo` picks the turn to edit or retry. A blow's `moment` is "midway", once the pieces have
    been heard, or a number from 0 to 1, which the player turns into a place in the turn.

    A piece that is a `steer` is sent in time for that place. The steer `late` comes after the last
    step, and so must be the next turn.
    """

    chat: str
    provider: str
    in_project: bool
    prompt: str
    other_model: bool = False
    redo: int | None = None
    retry: bool = False
    pieces: tuple[tuple[str, str], ...] = (("text", "the last reply"),)
    ending: str = "completed"
    blow: str | None = None
    moment: str | float | None = None
    late: str | None = None

    @property
    def steer(self):
        return next((words for kind, words in self.pieces if kind == "steer"), None)

    def answering(self, entries):
        """The send that a model's call with these entries is for: this, or its late steer."""
        said = [entry.text.strip() for entry in entries if getattr(entry, "role", "") == "user"]
        return self.follower if self.late in said[-1:] else self

    @property
    def follower(self):
        return Send(self.chat, self.provider, self.in_project, self.late, self.other_model)


class Prepare(NamedTuple):
    """Pick an engine. The next step comes at `moment`, or else once the handoff is done."""

    chat: str
    provider: str
    in_project: bool
    other_model: bool
    moment: float | None


class Mishap(NamedTuple):
    """A blow between two turns."""

    blow: str
    provider: str
    pick: int


class Browse(NamedTuple):
    """Look at another branch, which the next send then continues."""

    chat: str
    pick: int


class Request(NamedTuple):
    """One call of a model. If it was `refused`, the service answered 400."""

    provider: str
    entries: list
    refused: bool


class WrongDialogue(AssertionError):
    pass


def draw(rng, sends, most_pieces, providers=PROVIDERS):
    """So many sends, then one that nothing disturbs, which shows what they left behind."""
    history, provider = rng.choice([[], [SPARES]]), rng.choice(providers)
    history += [step for step in REFUSING.values() if rng.random() < 0.15]
    in_project = rng.random() < 0.6
    for number in range(sends):
        chat = "aside" if rng.random() < 0.1 else "main"
        provider = rng.choice([provider, *providers])
        in_project ^= rng.random() < 0.1
        history += _between(rng, providers, chat, provider, in_project)
        history.append(_send(rng, (chat, provider, in_project), number, most_pieces))
    place = "main", rng.choice([provider, *providers]), in_project
    return [*history, *_between(rng, providers, *place), Send(*place, "the last prompt")]


def _between(rng, providers, chat, provider, in_project):
    """What happens before a send to `provider`, which is the likelier engine to be picked."""
    steps = []
    if rng.random() < 0.25:
        blow = rng.choice(["restart", "crash", "death", "loss", "loss", "idle"])
        steps.append(Mishap(blow, rng.choice(providers), rng.randrange(100)))
    if rng.random() < 0.1:
        steps.append(Browse(chat, rng.randrange(100)))
    while rng.random() < 0.3:
        picked, moment = rng.choice([provider, *providers]), rng.choice([None, _moment(rng)])
        steps.append(Prepare(chat, picked, in_project, rng.random() < 0.12, moment))
    return rng.sample(steps, len(steps))


def _moment(rng):
    return round(rng.random(), 3)


def _send(rng, place, number, most_pieces):
    ending = rng.choice(["completed"] * 6 + ["failed"])
    blow = rng.choice([None] * 9 + _BLOWS)
    moment = blow and rng.choice(["midway", _moment(rng)])
    count = _LONG_REPLY if rng.random() < 0.03 else rng.randrange(most_pieces)
    kinds = [*rng.choices(["text", "command", "command"], k=count), "text"]
    if (ending == "failed" and rng.random() < 0.6) or rng.random() < 0.08:
        kinds = []
    elif ending == "failed" or moment == "midway":
        kinds[-1] = rng.choice(["half a text", "half a text", "half a command"])
    actions = [*oracle.COMMANDS, *[oracle.WRITE] * (2 * place[2])]  # Only a project has files.
    choices = {"command": actions, "half a command": [*oracle.COMMANDS]}
    templates = [rng.choice(choices.get(kind, ["text {}"])) for kind in kinds]
    words = (template.format(f"{number}.{index}") for index, template in enumerate(templates))
    pieces = list(zip(kinds, words, strict=True))
    steps = [index + 1 for index, kind in enumerate(kinds) if kind == "command"]
    if steps and rng.random() < 0.4:
        pieces.insert(rng.choice(steps), ("steer", oracle.STEER.format(number)))
    whole = kinds and ending == "completed" and not blow
    late = f"prompt {number} late" if whole and rng.random() < 0.15 else None
    prompt = f"prompt {number}{rng.choice(_WORDS)}"
    redo = rng.randrange(100) if rng.random() < 0.2 else None
    choices = rng.random() < 0.12, redo, redo is not None and rng.random() < 0.4
    return Send(*place, prompt, *choices, tuple(pieces), ending, blow, moment, late)


async def play(history, player):
    """Raises WrongDialogue. Returns a count of what happened."""
    chats, counts = defaultdict(oracle.Chat), Counter()
    for step in history:
        match step:
            case Send():
                await _take_turn(step, chats[step.chat], player, counts)
            case Prepare():
                await player.prepare(step)
                counts["prepare"] += 1
            case Mishap(blow, provider, pick):
                await player.strike(blow, provider, pick)
                counts[blow] += 1
            case Browse(chat, pick) if turns := chats[chat].turns:
                chats[chat].follow(turn := turns[pick % len(turns)])
                await player.browse(chat, turn.turn_id)
    assert not player.take_calls(), "a model was called that no send asked for"
    return counts


async def _take_turn(step, chat, player, counts):
    parent, fields = chat.head, {}
    if step.redo is not None and chat.turns:
        redone = chat.turns[step.redo % len(chat.turns)]
        parent = redone.parent
        step = step._replace(prompt=redone.prompt) if step.retry else step
        fields["parent_id"] = parent and parent.turn_id
        counts["edit"] += 1
    counts["switch"] += bool(parent and parent.provider != step.provider)
    await player.send(step, **fields)
    steps, requests = [step, step.follower] if step.late else [step], player.take_calls()
    turns, left = await player.outcome(step.chat, len(steps))
    for each, shown in zip(steps, turns, strict=True):
        own = [request for request in requests if step.answering(request.entries) == each]
        place = player.folder if step.in_project else None
        chat.add(oracle.Turn(each.prompt, each.provider, place, player.scripts(each), parent))
        _check_turn(each, chat, shown, own, counts)
        parent = chat.head
    taken = [part["message"] for part in turns[0]["parts"] if part["type"] == "steer"]
    assert [*taken, *left] == [step.steer] * bool(step.steer), "a steer was lost or repeated"
    counts.update(steer=len(taken), left=len(left), late=bool(step.late))


def _check_turn(step, chat, shown, requests, counts):
    turn = chat.head
    assert shown["message"] == step.prompt, shown
    turn.turn_id, turn.status, turn.pieces = shown["turnId"], shown["status"], _pieces(shown)
    turn.changed = tuple(file["path"] for file in (shown["changes"] or {}).get("files", ()))
    assert requests or step.blow, "no model was called"
    _check_requests(step, chat, shown, requests, counts)
    _check_outcome(step, turn, shown)
    counts.update(filter(None, ["send", step.blow, turn.status == "failed" and "failure"]))


def _check_requests(step, chat, shown, requests, counts):
    turn = chat.head
    transcribed = any(part.get("kind") == "transcript" for part in shown["parts"])
    chat.transcribed |= transcribed
    turn.form = "transcript" if transcribed else "native" if turn.folder else "text"
    turn.began_again, may_fall_back = transcribed, False
    for provider, entries, refused in requests:
        received = chat.read(entries)
        kinds = Counter(step[0] for _, steps in received for step in steps)
        if may_fall_back and not kinds["call"]:  # Until then, the CLI is trying again by itself.
            counts["fallback"] += turn.form == "native"
            turn.form, turn.began_again = "text", True
        expected = chat.expected(turn, step.pieces, received)
        if (provider, received) != (step.provider, expected):
            raise WrongDialogue(f"{provider} received\n{_difference(received, expected)}")
        may_fall_back = refused and kinds["call"] and not received[-1][1]
        counts.update(request=1, call=kinds["call"], record=kinds["record"])
    if requests and not step.blow:
        # A scripted failure is a 400 too, and may come long after the session took the calls.
        assert step.ending == "failed" or not may_fall_back, "it did not begin again as text"
        assert shown["handoff"]["form"] == (turn.form if shown["handoff"]["carried"] else None)


def _difference(received, expected):
    wrong = [pair for pair in zip_longest(received, expected) if pair[0] != pair[1]]
    return "\n".join(f"{got}\nin place of\n{wanted}" for got, wanted in wrong)


def _pieces(shown):
    pieces = []
    for part in shown["parts"]:
        match part:
            case {"type": "text", "text": text, "done": done}:
                pieces.append(("text" if done else "half a text", text.strip()))
            case {"type": "steer", "message": words}:
                pieces.append(("steer", words))
            case {"type": "action", "kind": "edit", "title": path, "status": status}:
                words = oracle.WRITE.format(path.rpartition("/")[2])
                pieces.append(("command" if status == "done" else "half a command", words))
            case {"type": "action", "title": title} if shown["provider"] == "gemini":
                pieces.append(("command" if part["status"] == "done" else "half a command", title))
            case {"type": "action", "title": title, "exitCode": code}:
                pieces.append(("half a command" if code is None else "command", title))
    return tuple(pieces)


def _check_outcome(step, turn, shown):
    """Only a blow at a random moment leaves open how far a turn came. The user's view says."""
    if step.blow in (None, "loss", "prepare") and step.moment in (None, "midway"):
        assert turn.status == step.ending, shown
    if step.moment in (None, "midway") or turn.status == "completed":
        said = [words for _, words in step.pieces]
        assert [words for _, words in turn.pieces] == said, shown
    for (kind, words), (scripted_kind, scripted) in zip(turn.pieces, step.pieces, strict=False):
        cut_off = kind.startswith("half") and turn.status != "completed"
        assert scripted.startswith(words) if cut_off else words == scripted, shown
        assert cut_off or kind == scripted_kind or turn.status == "completed", shown


def shortened(history, fails):
    """`history` without every step that it `fails` just as well without."""
    for place in reversed(range(len(history))):
        if fails(shorter := history[:place] + history[place + 1 :]):
            history = shorter
    return history
