"""Boilerplate: text that a tool or a template puts into the prompts of many sessions, and that nobody has listed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from zlib import crc32

from work_memory.recall.mask import Mask
from work_memory.store.index import order, views
from work_memory.store.index.snapshot import Snapshot
from work_memory.util.patterns import lazy_pattern

MANY_SESSIONS = 4
"""A session that was forked or resumed repeats its prompts once or twice, which makes them no template."""
SHORTEST = 160
"""Characters in a row. Anything shorter may be an instruction that the user really gives again and again."""
_SESSIONS, _PROMPTS, _SENTENCES = 1_000, 12, 150
"""So many of the latest sessions are compared, by so many of their prompts, which bounds the work in any store."""
_END, _PROBED = 500, 3
_REMEMBERED = 200_000
_SENTENCE = lazy_pattern(r"(?!\Z)\s*+(?:[^.!?\n。！？]++|[.!?](?!\s))*+(?:[.!?\n。！？]\s*+)?")
_PATH = lazy_pattern(r" [`'\"(]?(?:~?/|[A-Z]:\\)\S*")


def without_boilerplate(snapshot: Snapshot, prompt: str) -> str:
    """What the user really said in a prompt, which may be nothing. The prompt need not be stored."""
    if not may_have_boilerplate(snapshot, [prompt])[0]:
        return prompt
    sentences = [(sentence, _fingerprint(sentence)) for sentence in _sentences(prompt)]
    recurring = _recurring(snapshot, {key for _, key in sentences if key})
    runs = groupby(sentences, key=lambda each: not each[1] or each[1] in recurring)
    if not any(recurs and sum(len(sentence.strip()) for sentence, _ in run) >= SHORTEST for recurs, run in runs):
        return prompt
    return "".join(sentence for sentence, key in sentences if key not in recurring).strip()


def may_have_boilerplate(snapshot: Snapshot, prompts: Sequence[str]) -> list[bool]:
    """A quick look at many prompts at once. A wrapper stands before or after what was typed, so the ends suffice."""
    ends = [_ends(prompt) if len(prompt) >= SHORTEST else set() for prompt in prompts]
    recurring = _recurring(snapshot, set().union(*ends)) if any(ends) else set()
    return [not recurring.isdisjoint(keys) for keys in ends]


def _ends(prompt: str) -> set[int]:
    first, last = _sentences(prompt[:_END]), _sentences(prompt[-_END:])
    return set(map(_fingerprint, first[:_PROBED] + last[-_PROBED:]))


def _sentences(text: str) -> list[str]:
    """Each with the blanks after it, so that together they are the text."""
    return _SENTENCE.findall(text)


def _fingerprint(sentence: str) -> int:
    """Zero for a blank. Paths are left out, since a wrapper often names the folder of each session."""
    plain = _PATH.sub(" /", sentence) if "/" in sentence or "\\" in sentence else sentence
    return crc32(plain.strip().encode(errors="replace"))


class _Recurrence:
    """Which sentences recur in the latest sessions, while the index stays as it is."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.totals = snapshot.totals
        self.known: dict[int, bool] = {}
        self._sessions = set(islice(order.latest_sessions(snapshot), _SESSIONS))
        self._are_saved = False

    def look_up(self, snapshot: Snapshot, keys: set[int]) -> None:
        find = views.find_saved if self._are_saved else views.find
        holders = Counter(key for _, key, _ in find(snapshot, PROMPT_SENTENCES, keys, self._sessions))
        self.known |= {key: holders[key] >= MANY_SESSIONS for key in keys}
        self._are_saved = not snapshot.unsaved.get(PROMPT_SENTENCES)


def _recurring(snapshot: Snapshot, keys: set[int]) -> set[int]:
    kept: _Recurrence | None = snapshot.cache.get("boilerplate")
    if kept is None or kept.totals != snapshot.totals or len(kept.known) > _REMEMBERED:
        kept = snapshot.cache["boilerplate"] = _Recurrence(snapshot)
    if unknown := {key for key in keys if key not in kept.known}:
        kept.look_up(snapshot, unknown)
    return {key for key in keys if kept.known[key]}


def prompts_of(snapshot: Snapshot, session: int) -> list[int]:
    """The numbers of the user's turns, in order."""
    kept = snapshot.cache.get("prompts")
    if kept is None or kept[0] != snapshot.totals:
        kept = snapshot.cache["prompts"] = snapshot.totals, Mask.having(snapshot, "role", "user")
    return [number for number in order.events_of(snapshot, [session])[session] if number in kept[1]]


def _prompt_sentences(snapshot: Snapshot, session: int) -> Iterator[views.Row]:
    prompts = prompts_of(snapshot, session)
    texts = [record.get("text", "") for record in snapshot.each_record(prompts[:_PROMPTS])]
    keys: set[int] = set()
    for sentences in (_sentences(text) for text in texts if len(text) >= SHORTEST):
        keys.update(map(_fingerprint, sentences[:_SENTENCES] + sentences[_SENTENCES:][-_SENTENCES:]))
    return ((key, None) for key in sorted(keys) if key)


PROMPT_SENTENCES = views.View("prompt_sentences", "3", "session", _prompt_sentences)
