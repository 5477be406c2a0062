"""The `work-memory` command. Each command is loaded only when it is run."""

import gc
import sys

# Each command's name, and its place as `module.object` in `commands`. `--help` shows the first section only.
COMMANDS = {
    "Everyday": {
        "setup": "setup.setup",
        "import": "imports.import_",
        "search": "search.search",
        "show": "show.show",
        "sessions": "sessions.sessions",
        "handoff": "sessions.handoff",
        "recap": "sessions.recap",
        "how": "sessions.how",
        "brief": "brief.brief",
        "blame": "blame.blame",
        "remember": "remember.remember",
        "forget": "forget.forget",
        "ui": "ui.ui",
        "doctor": "doctor.doctor",
    },
    "Recall": {
        "recall-project": "search.recall_project",
        "recall-cross-project": "search.recall_cross_project",
        "recursive-recall": "search.recursive_recall",
        "summarize-topic": "search.summarize_topic",
    },
    "Knowledge": {
        "preview": "brief.preview",
        "decision": "remember.decision",
        "warn": "remember.warn",
        "goal": "remember.goal",
        "edit": "edit.edit",
        "confirm": "remember.confirm",
        "refute": "remember.refute",
        "supersede": "remember.supersede",
        "close": "remember.close",
        "reinstate": "remember.reinstate",
        "session": "remember.session",
        "timeline": "knowledge.timeline",
        "why": "knowledge.why",
        "about": "knowledge.about",
        "for-code": "knowledge.for_code",
        "stale": "knowledge.stale",
        "find-error": "knowledge.find_error",
        "review": "review.review",
        "share": "share.share",
        "audit": "knowledge.audit",
        "mine": "remember.mine",
        "distil": "distil.distil",
        "import-knowledge": "remember.import_knowledge",
    },
    "Capture": {
        "store-note": "store_event.store_note",
        "store-turn": "store_event.store_turn",
        "store-command": "store_event.store_command",
        "discover-sources": "imports.discover_sources",
        "import-path": "imports.import_path",
        "import-vscode-sessions": "imports.import_vscode_sessions",
        "import-vscode-copilot": "imports.import_vscode_copilot",
    },
    "Your data": {
        "status": "status.status",
        "repos": "repos.repos",
        "config": "config.config",
        "export": "export.export",
        "embed": "embed.embed",
        "sync": "sync.sync",
        "backup": "backup.backup",
        "restore": "backup.restore",
        "verify": "backup.verify",
        "rebuild": "status.rebuild",
        "init": "status.init",
    },
    "Setting up": {
        "install": "install.install",
        "uninstall": "install.uninstall",
        "shell-init": "shell_init.shell_init",
        "demo": "demo.demo",
        "token": "token.token",
        "hook": "hook.hook",
        "completion": "status.completion",
    },
}


def main() -> None:
    if _is_hook(sys.argv[1:]):  # a hook may neither wait for click to load nor exit as it does on bad flags
        from work_memory.hooks.command import main as hook

        hook(sys.argv[1:])
    gc.set_threshold(100_000)  # as `run` does, but before the imports, which leave nothing to collect
    from work_memory.cli.console import run
    from work_memory.cli.top_level import work_memory

    run(work_memory, "work-memory", sys.argv[1:])


def _is_hook(arguments: list[str]) -> bool:
    pairs = zip(["", *arguments], arguments, strict=False)
    words = (each for before, each in pairs if not each.startswith("-") and before not in ("--root", "--home"))
    return next(words, "") == "hook" and {"-h", "--help"}.isdisjoint(arguments)
