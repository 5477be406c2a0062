"""Every outside sample, recognised without being named, against what its collection says it holds."""

import json

from histories import read

from work_memory.sources import recognise


def test_every_sample_holds_what_is_expected(shared, subtests):
    for line in (shared / "histories/expected.jsonl").read_bytes().splitlines():
        expected = json.loads(line)
        with subtests.test(expected["file"]):
            check(shared / "histories" / expected["file"], expected)


def check(path, expected):
    assert recognise(path).family != "generic"
    found = read(path)
    assert (found.problems, found.unknown) == ([], [])
    prompts = [text[:60] for role, text in found.said if role == "user"]
    assert len(prompts) == expected["prompts"]
    if prompts:
        assert (prompts[0], prompts[-1]) == (expected["first_prompt"], expected["last_prompt"])
    if phrase := expected["assistant_phrase"]:
        assert any(phrase in text for role, text in found.said if role == "assistant")
    if expected["command"]:
        assert (expected["command"], expected["exit_code"]) in [command[:2] for command in found.commands]
    for key in ("cwd", "title"):
        if expected.get(key):
            assert expected[key] in [getattr(chat, key) for chat in found.chats]
    for word in expected.get("absent", ()):
        assert not any(word in message.text for message in found.messages)
