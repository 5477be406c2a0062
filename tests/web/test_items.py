from page_client import press, words
from support import git, make_repo

from work_memory import Origin
from work_memory.knowledge.statement import Statement


def test_a_turn_becomes_knowledge_and_is_then_superseded(demo, visit):
    client, infra = visit(demo), Origin(repo_name="infra")
    turn = demo.search("DNS validation").hits[0].event
    form = client.get(f"/events/{turn.event_id}/remember")
    assert press(client, form, "Remember", text=" ").status_code == 400
    page = press(client, form, "Remember", text="Certificates renew by DNS.", kind="decision", rationale="One\r\nTwo")
    [item] = demo.knowledge.items(infra, kinds=["decision"])
    assert (item.event.channel, item.rationale, item.evidence[-1]["ref"]) == ("user", "One\nTwo", turn.event_id)
    page = press(client, client.get(f"/items/{item.id}/replace"), "Supersede", text="The load balancer manages TLS.")
    assert "Timeline" in page.text and "Certificates renew by DNS." in page.text
    assert [each.event.text for each in demo.knowledge.items(infra, kinds=["decision"])] == [
        "The load balancer manages TLS."
    ]


def test_a_form_that_is_refused_keeps_what_was_typed(service, visit):
    client = visit(service)
    refused = press(client, client.get("/knowledge/new"), "Remember", text="Indent by <tabs>.", rationale="Habit")
    assert refused.status_code == 400
    assert all(each in words(refused) for each in ("choose a repository", "Indent by <tabs>.", "Habit"))
    press(client, refused, "Remember", text="Indent by tabs.", **{"global": "1"})
    [key] = (each["key"] for each in service.projects())
    assert f'<option value="{key}" selected>' in press(client, refused, "Remember", text=" ", repo=key).text
    assert [(each.event.text, each.is_global) for each in service.knowledge.items(None)] == [("Indent by tabs.", True)]


def test_an_item_is_shared_into_its_own_checkout(service, visit, home):
    repo = make_repo(home / "app")
    item = service.knowledge.remember(Statement("Deploy on Tuesdays."), Origin(folder=str(repo))).item
    client = visit(service)
    page = press(client, client.get(f"/items/{item.id}"), "Share with the team")
    [written] = git(repo, "ls-files", "--others").splitlines()
    assert written in page.text and "Deploy on Tuesdays." in (repo / written).read_text("utf-8")


def test_waiting_rules_do_not_push_the_users_items_off_the_page(service, visit, home):
    repo = make_repo(home / "app")
    service.knowledge.remember(Statement("Deploy on Tuesdays.", "convention"), Origin(folder=str(repo)))
    (repo / "AGENTS.md").write_text("".join(f"# Rule {n}\n\nKeep module{n} tidy.\n\n" for n in range(45)), "utf-8")
    service.knowledge.mine(Origin(folder=str(repo)))
    for path in ("/repos/app", "/repos/app/knowledge"):
        page = visit(service).get(path)
        assert "Deploy on Tuesdays." in page.text and "tidy" not in page.text


def test_an_edit_in_a_stale_form_overwrites_nothing_unseen(service, visit):
    item = service.knowledge.remember(Statement("Deploy on Tusdays.")).item
    client = visit(service)
    first, second = (client.get(f"/items/{item.id}/edit") for _ in range(2))
    press(client, first, "Save", text="Deploy on Tuesdays.")
    refused = press(client, second, "Save", text="Deploy on Tusdays, early.")
    assert "It now reads: Deploy on Tuesdays." in words(refused) and "Tusdays, early." in words(refused)
    assert service.browse.item(item.id).event.text == "Deploy on Tuesdays."
    press(client, refused, "Save", text="Deploy on Tuesdays, early.")
    assert service.browse.item(item.id).event.text == "Deploy on Tuesdays, early."


def test_a_shared_item_that_is_refuted_can_be_taken_from_the_team(service, visit, home):
    repo = make_repo(home / "app")
    item = service.knowledge.remember(Statement("Deploy on Tuesdays."), Origin(folder=str(repo))).item
    client = visit(service)
    page = press(client, press(client, client.get(f"/items/{item.id}"), "Share with the team"), "Refute")
    assert "your team has it" in words(page)
    press(client, page, "Remove its file")
    assert git(repo, "ls-files", "--others") == ""


def test_a_global_item_still_holds_when_its_first_repository_replaces_it(service, visit):
    shop = Origin(repo_name="shop")
    everywhere = service.knowledge.remember(Statement("Indent code by two spaces.", is_global=True), shop).item
    service.knowledge.remember(Statement("Indent code by four spaces."), shop)
    client = visit(service)
    press(client, client.get("/review"), "Keep the newer")
    told = words(client.get(f"/items/{everywhere.id}"))
    assert "Agents can get it" in told and "a rule of its own" in told and "Share" not in told


def test_a_retired_item_is_searched_for_only_on_request_and_names_no_session(service, visit):
    item = service.knowledge.remember(Statement("Gnus graze at dusk.\n    if late: wait()")).item
    service.store_note("A loose note")
    service.knowledge.change("refute", item.id)
    client = visit(service)
    assert all("Gnus" not in client.get(each).text for each in ("/search?q=graze", "/sessions"))
    assert "wait() fact retired" in words(client.get("/search?q=graze&kind=retired"))
    assert "dusk.\n    if late" in client.get(f"/items/{item.id}").text


def test_the_draft_of_a_remembered_turn_goes_past_its_lead_in(service, visit):
    turn = service.store_turn("Found it!\n\n## Cause\n\nThe **pool** is too small.\n\nShall I raise it?", "assistant")
    form = visit(service).get(f"/events/{turn.event_id}/remember")
    assert "The pool is too small.</textarea>" in form.text
