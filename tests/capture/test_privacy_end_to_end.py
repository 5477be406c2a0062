"""What must not be stored is looked for in every byte of the store's files."""

import pytest
from histories import claude, tool_result, tool_use, write
from support import make_repo, run

from work_memory.errors import ExcludedError
from work_memory.knowledge.statement import Statement
from work_memory.model import Origin

CANARY = "zq7canary9x"
SECRET = f"DB_PASSWORD={CANARY}"


def stored(service):
    files = (path for path in service.paths.data.rglob("*") if path.is_file() and path != service.paths.config)
    return b"\n".join(path.read_bytes() for path in files).lower().decode(errors="ignore")


def test_every_field_of_a_write_is_redacted(service, home):
    api = make_repo(home / "api", f"https://ann:{CANARY}@github.com/acme/api.git")
    origin = Origin(folder=str(api), branch=SECRET, session_id=SECRET, source=SECRET)
    lists = {name: [SECRET] for name in ("tags", "entities", "topics", "files", "commit_refs")}
    service.store_note(SECRET, SECRET, origin, external_ref=SECRET, **lists)
    service.store_turn(SECRET, "user", Origin(repo_name=SECRET, repo_path=f"/gone/{SECRET}"))
    service.store_turn(SECRET, "user", Origin(repo_name=f"x {SECRET}"))
    service.store_command(f"mysql -p{CANARY}", cwd=f"/gone/{SECRET}")
    service.rename_project(str(api), SECRET)
    service.recursive_recall(SECRET, log_dir=service.paths.data / "logs")
    run("store-note", stdin=SECRET)
    assert "[redacted:password]" in stored(service)
    assert CANARY not in stored(service)


def test_every_field_of_an_import_is_redacted(service, home):
    write(service.paths.config, "[redact]\npatterns = ['ACME-[0-9]+']")
    text = f"{SECRET} ACME-4711"
    chat = [
        claude(1, "user", text, gitBranch=text),
        claude(2, "assistant", [tool_use("call", "Bash", command=text)]),
        claude(3, "user", [tool_result("call", f"Exit code 1\nerror: {text}", is_error=True)]),
        claude(4, "assistant", [tool_use("pending", "Bash", command=text)]),
        {"type": "custom-title", "customTitle": text, "sessionId": "s1"},
        {"type": text},
    ]
    write(home / ".claude/projects/shop/s1.jsonl", chat)
    record = dict.fromkeys(("id", "text", "title", "branch", "session_id", "repo_name"), text) | {"tags": [text]}
    write(home / "in/records.jsonl", [record, record | {"id": 2, "timestamp": text}])
    write(home / "in/record.json", record | {"id": 3})
    write(home / "in/notes.txt", text)
    assert service.importer.run().imported >= 2
    assert service.importer.import_path(home / "in").sources == 3
    assert "[redacted:custom]" in stored(service)
    assert CANARY not in stored(service)
    assert "acme-4711" not in stored(service)


@pytest.mark.parametrize("setting", ["repos = ['API']", "repos = ['github.com/acme']", "paths = ['~/api/private']"])
def test_an_excluded_place_is_kept_out_of_writes_and_imports(service, home, setting):
    folder = make_repo(home / "api", "git@github.com:acme/api.git") / "private"
    folder.mkdir()
    write(service.paths.config, f"[exclude]\n{setting}")
    for origin in (Origin(folder=str(folder)), Origin(repo_path=str(folder))):
        with pytest.raises(ExcludedError):
            service.store_note(CANARY, origin=origin)
    with pytest.raises(ExcludedError):
        service.store_command(CANARY, cwd=str(folder))
    title = {"type": "custom-title", "customTitle": CANARY, "sessionId": "s1"}
    pending = claude(3, "assistant", [tool_use("call", "Bash", command=CANARY)], cwd=str(folder))
    chat = write(home / ".claude/projects/api/s1.jsonl", [claude(1, "user", CANARY, cwd=str(folder)), title, pending])
    write(home / ".claude/projects/shop/s2.jsonl", [claude(2, "user", "kept", sessionId="s2")])
    assert service.importer.run().imported == 1
    service.importer.import_path(chat, labels=Origin(repo_name="other"))
    service.importer.import_path(write(home / "a.jsonl", [{"text": CANARY, "repo_path": str(folder)}]))
    service.importer.import_path(write(folder / "notes.txt", CANARY))
    assert CANARY not in stored(service)


def test_an_excluded_file_is_kept_out_however_it_is_named(service, home):
    api = make_repo(home / "api")
    write(service.paths.config, "[exclude]\npaths = ['~/api/keys', '*.env']")
    for file in ("keys/a.txt", str(api / "keys/a.txt"), "prod.env"):
        with pytest.raises(ExcludedError):
            service.store_note(CANARY, origin=Origin(folder=str(api)), files=[file])
        service.importer.import_path(
            write(home / "a.jsonl", [{"text": CANARY, "repo_path": str(api), "files": [file]}])
        )
    assert CANARY not in stored(service)


def test_an_excluded_source_comes_in_once_the_exclusion_is_lifted(service, home):
    write(service.paths.config, "[exclude]\nsources = ['claude-code', 'cli']")
    chat = write(home / ".claude/projects/shop/s1.jsonl", [claude(1, "user", CANARY)])
    service.importer.run()
    service.importer.import_path(chat, labels=Origin(source="other"))
    assert "excludes" in run("store-note", stdin=CANARY, check=False).stderr
    assert CANARY not in stored(service)
    service.paths.config.unlink()
    assert service.importer.run().imported == 1


def test_the_details_of_an_item_and_the_reason_of_a_change_are_redacted(service):
    leaked = "DB_PASSWORD=zq7xk2vw9"
    item = service.knowledge.remember(Statement("Rotate it", rationale=leaked, alternatives=[leaked])).item
    service.knowledge.change("refute", item.id, reason=leaked)
    stored = service.paths.archive.read_text()
    assert (stored.count("DB_PASSWORD=[REDACTED:password]"), "zq7xk2vw9" in stored) == (3, False)
