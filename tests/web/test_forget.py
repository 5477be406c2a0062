from chats import agent, import_chat, user
from page_client import links, press, words
from support import make_repo


def test_forgetting_asks_first_and_erases_only_what_it_showed(demo, visit):
    client, before = visit(demo), demo.status()["events"]
    turn = demo.search("linen").hits[0].event
    asking = client.get(f"/events/{turn.event_id}/forget")
    assert press(client, asking, "Forget for good", events="7").status_code == 400
    assert demo.status()["events"] == before
    assert "1 event forgotten" in press(client, asking, "Forget for good").text
    assert b"linen" not in demo.paths.archive.read_bytes()
    restore = demo.search("scratch database").hits[0].event
    assert (
        "3 events forgotten"
        in press(client, client.get(f"/events/{restore.event_id}/forget?whole=1"), "Forget for good").text
    )
    assert demo.status()["events"] == before - 4


def test_a_forgotten_chat_leaves_a_second_machine_and_stays_away_when_it_goes_on(machine, folder, visit, home):
    desk, laptop, repo = machine("desk", folder), machine("laptop", folder), make_repo(home / "app")
    said = [user("Rotate the walrus certificate"), agent("The walrus certificate is rotated.")]
    import_chat(desk, repo, "private", *said)
    import_chat(desk, repo, "other", user("Rename the heron module"))
    for each in (desk, laptop):
        each.sync.exchange()
    turn = laptop.search("walrus").hits[0].event
    client = visit(desk)
    assert (
        "2 events forgotten"
        in press(client, client.get(f"/events/{turn.event_id}/forget?whole=1"), "Forget for good").text
    )
    for each in (desk, laptop, desk):
        each.sync.exchange()
        import_chat(each, repo, "private", *said, user("Now the second walrus"), agent("That walrus is done too."))
    for each in (desk, laptop):
        assert [session["session_id"] for session in each.sessions()] == ["other"]
        assert b"walrus" not in each.paths.archive.read_bytes()
    assert not any(b"walrus" in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_the_preview_names_what_goes_and_a_forgotten_turn_leads_back_to_its_session(service, visit, home):
    import_chat(service, home, "s1", user("Rotate the certificate"), agent("The walrus has it."))
    client, turn = visit(service), service.search("walrus").hits[0].event
    asking = f"/events/{turn.event_id}/forget"
    assert "Forget the session “Rotate the certificate”? This erases 2 events" in words(client.get(asking + "?whole=1"))
    [back] = (each for each in links(press(client, client.get(asking), "Forget for good")) if "/events/" in each)
    assert "Rotate the certificate" in client.get(back).text
    assert "forgotten or excluded" in client.get(f"/events/{turn.event_id}").text
