import json
import tracemalloc
import zipfile

import pytest
from histories import at, read, write

from work_memory.sources import recognise
from work_memory.sources.base import Bookmark
from work_memory.sources.exports import chatgpt


def node(parent, role, *parts, kind="text", **extra):
    message = {"author": {"role": role}, "content": {"content_type": kind, "parts": parts}} | extra
    return {"parent": parent, "message": message}


def tree(name="c1", prompt="Name a colour"):
    answer = '\ue200entity\ue202["colour","Teal",0]\ue201.\ue200cite\ue202turn0search1\ue201'
    mapping = {
        "root": {"parent": None, "message": None},
        "hidden": node("root", "user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
        "prompt": node("hidden", "user", {"asset_pointer": "picture"}, prompt, kind="multimodal_text"),
        "regenerated": node("prompt", "assistant", "Mauve."),
        "call": node("prompt", "assistant", "search()", recipient="web"),
        "answer": node("call", "assistant", answer, metadata={"model_slug": "gpt-5"}),
    }
    return {"id": name, "title": "Colours", "mapping": mapping, "current_node": "answer"}


def claude(name="c1"):
    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Teal."}]
    messages = [
        {"uuid": "m1", "sender": "human", "text": "Name a colour", "created_at": at(0)},
        {"uuid": "m2", "sender": "assistant", "text": "Hmm Teal.", "content": blocks},
    ]
    return {"uuid": name, "name": "Colours", "chat_messages": messages}


def archive(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as written:
        for name, value in members.items():
            written.writestr(name, json.dumps(value))
    return path


@pytest.mark.parametrize(("name", "conversation"), [("chatgpt", tree), ("claude-ai", claude)])
def test_an_export_in_every_packing(home, name, conversation):
    first, second = conversation("c1"), conversation("c2")
    split = {"user.json": {}, "export/conversations-000.json": [first], "export/conversations-001.json": [second]}
    for path in (
        write(home / "conversations.json", json.dumps([first, second])),
        write(home / "lines.jsonl", [first, second]),
        archive(home / "whole.zip", {"conversations.json": [first, second]}),
        archive(home / "split.zip", split),
    ):
        found = read(path)
        assert (recognise(path).name, found.problems) == (name, [])
        assert found.said == [("user", "Name a colour"), ("assistant", "Teal.")] * 2
        assert [(chat.session_id, chat.title) for chat in found.chats] == [("c1", "Colours"), ("c2", "Colours")]


def test_other_branches_are_withdrawn_and_a_loop_ends(home):
    looped = tree()
    looped["mapping"]["root"]["parent"] = "answer"
    found = read(write(home / "a.json", looped))
    assert [key.rpartition(":")[2] for key, message in found.by_id.items() if message.withdrawn] == ["regenerated"]
    assert found.messages[1].tags == ("gpt-5",)


def test_damage_is_located_and_the_rest_goes_in(home):
    odd = tree("c2")
    odd["mapping"]["prompt"]["message"]["author"] = 7
    odd["mapping"]["answer"]["message"]["content"]["content_type"] = "hologram"
    found = read(write(home / "a.json", json.dumps([odd, 7, tree(), tree("c3")])[:-20]))
    assert [each.place for each in found.problems] == ["conversation 1, message 3", "conversation 2", "line 1"]
    assert (len(found.said), found.unknown) == (2, ["hologram"])


def test_an_incomplete_download_is_named(home):
    whole = archive(home / "a.zip", {"conversations.json": [tree()]}).read_bytes()
    for damaged in (whole[:-30], whole[:60] + bytes(20) + whole[80:]):
        (problem,) = read(write(home / "b.zip", damaged)).problems
        assert "download it again" in problem.reason


def test_memory_does_not_grow_with_the_export(home):
    path = archive(home / "a.zip", {"conversations.json": [tree(prompt="word " * 20_000)] * 300})
    tracemalloc.start()
    try:
        assert sum(1 for _ in chatgpt.SOURCE.read(path, Bookmark())) == 300
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("leaf", "kept"), [(None, ["ask", "retry", "gap", "last"]), ("first", ["ask", "first", "gap", "last"])]
)
def test_a_claude_chat_is_its_current_branch_even_across_a_gap(home, leaf, kept):
    links = [("ask", "root"), ("first", "ask"), ("gap", "missing"), ("last", "gap"), ("retry", "ask")]
    messages = [
        {"uuid": name, "parent_message_uuid": parent, "sender": "human", "text": name, "created_at": at(number)}
        for number, (name, parent) in enumerate(links)
    ]
    chat = {"uuid": "c1", "chat_messages": messages, "current_leaf_message_uuid": leaf}
    assert {text for _, text in read(write(home / "a.json", json.dumps([chat]))).said} == set(kept)


def test_pasted_text_is_a_turn_of_the_user(home):
    chat = claude()
    chat["chat_messages"][0] |= {"text": "", "attachments": [{"extracted_content": "KeyError: vat"}]}
    assert read(write(home / "a.json", json.dumps([chat]))).said == [("user", "KeyError: vat"), ("assistant", "Teal.")]


def test_a_manifest_says_what_to_download(home):
    found = read(write(home / "manifest.json", {"data_files": [{"export_url": "https://example.com/a"}]}))
    assert (found.messages, "download the conversations zip" in found.problems[0].reason) == ([], True)


def test_an_export_inside_another_archive(home):
    with zipfile.ZipFile(home / "portal.zip", "w", zipfile.ZIP_DEFLATED) as outer:
        outer.write(archive(home / "inner.zip", {"conversations-000.json": [tree()]}), "Activity/Conversations.zip")
    assert read(home / "portal.zip").said == [("user", "Name a colour"), ("assistant", "Teal.")]
