"""Long jobs on the whole store, and on very large files."""

import json
import shutil
import uuid

from benchmarks.harness import PROGRAM, ratio, side_by_side

GIGABYTE = 10**9


def copies(bench):
    """Rebuild, backup, restore into an empty store, and sync."""
    home, found = bench.box.home, {"rebuild": bench.long_run(PROGRAM, "rebuild")}
    found["backup"] = bench.long_run(PROGRAM, "backup", "--destination", home / "backups")
    [backup] = (home / "backups").glob("*.zip")
    found["restore"] = bench.long_run(PROGRAM, "--root", home / "restored", "restore", "--backup", backup)
    searches = [bench.cli("search", f"--query={query}") for query in bench.queries(most=20)]
    alone = side_by_side(search=searches)["search"]
    found["first sync"] = bench.long_run(PROGRAM, "sync", "--folder", home / "synced")
    found["CLI search, syncing over not"] = ratio(side_by_side(search=searches)["search"], alone)
    before = _files(home / "synced")
    bench.cli("store-note", "--text=One more note")()
    changed = _files(home / "synced").items() - before.items()
    found["MB in the files that one note changes"] = round(sum(size for _, (size, _) in changed) / 1e6, 2)
    bench.cli("sync", "--off")()
    for folder in ("backups", "restored", "synced"):
        shutil.rmtree(home / folder)
    return found


def large_files(bench):
    """A 1 GB ChatGPT export and a 500 MB Claude Code transcript, both made of the history's own text."""
    home, found = bench.box.home, {}
    texts = [hit["text"] for hit in bench.box.product("search", "--limit=5000")]
    for name, pieces in (("conversations.json", _export(texts)), ("transcript.jsonl", _transcript(texts))):
        with (home / name).open("w", encoding="utf-8") as file:
            file.writelines(pieces)
        found[name] = bench.long_run(PROGRAM, "--root", home / "large", "import-path", home / name)
        found[name]["events"] = bench.box.product("--root", home / "large", "status")["events"]
        (home / name).unlink()
        shutil.rmtree(home / "large")
    return found


def meaning(bench):
    """Search with and without vectors. The model comes from the folder that `--model` names."""
    if not bench.options.model:
        return None

    def searches():
        with bench.mcp() as server:
            return side_by_side(it=[server.tool("search_memory", query=query) for query in bench.queries()])["it"]

    bench.cli("config", "set", "embedding.model", bench.options.model)()
    found = {"embed": bench.long_run(PROGRAM, "embed"), "by meaning": searches()}
    bench.cli("embed", "--off")()
    found["by words"] = searches()
    return found | {"meaning over words": ratio(found["by meaning"], found["by words"])}


def _files(folder):
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def _export(texts):
    size, number = 0, 0
    while size < GIGABYTE:
        mapping, parent = {}, None
        for turn in range(20):
            number += 1
            own, content = str(uuid.UUID(int=number)), {"content_type": "text", "parts": [texts[number % len(texts)]]}
            author = {"role": ("user", "assistant")[turn % 2]}
            message = {"id": own, "author": author, "create_time": 1.7e9 + number, "content": content}
            mapping[own], parent = {"id": own, "parent": parent, "message": message | {"recipient": "all"}}, own
        piece = json.dumps({"id": parent, "title": f"Chat {number}", "current_node": parent, "mapping": mapping})
        yield ("," if size else "[") + piece
        size += len(piece)
    yield "]"


def _transcript(texts):
    size, number, parent = 0, 0, None
    while size < GIGABYTE // 2:
        number += 1
        role, own = ("assistant", "user")[number % 2], str(uuid.UUID(int=number))
        record = {"parentUuid": parent, "isSidechain": False, "type": role, "uuid": own, "sessionId": "one"}
        record |= {"cwd": "/code/large", "timestamp": "2026-03-06T09:00:00Z"}
        line = json.dumps(record | {"message": {"role": role, "content": texts[number % len(texts)]}}) + "\n"
        size, parent = size + len(line), own
        yield line
