"""The `work-memory` command. Each command is loaded only when it is run."""

import sys

# By section of `--help`: each command's name, and its place as `module.object` in this package.
COMMANDS = {
    "Start": {
        "setup": "setup.setup",
        "import": "importing.import_",
        "demo": "demo.demo",
        "ui": "ui.ui",
    },
    "Recall": {
        "search": "recall.search",
        "recall-project": "recall.recall_project",
        "recall-cross-project": "recall.recall_cross_project",
        "recursive-recall": "recall.recursive_recall",
        "summarize-topic": "recall.summarize_topic",
        "show": "browse.show",
        "sessions": "browse.sessions",
    },
    "Knowledge": {
        "brief": "briefing.brief",
        "preview": "briefing.preview",
        "remember": "remembering.remember",
        "decision": "remembering.decision",
        "warn": "remembering.warn",
        "goal": "remembering.goal",
        "confirm": "remembering.confirm",
        "refute": "remembering.refute",
        "supersede": "remembering.supersede",
        "close": "remembering.close",
        "reinstate": "remembering.reinstate",
        "session": "remembering.session",
        "timeline": "inquiring.timeline",
        "why": "inquiring.why",
        "about": "inquiring.about",
        "for-code": "inquiring.for_code",
        "stale": "inquiring.stale",
        "find-error": "inquiring.find_error",
        "review": "inquiring.review",
        "audit": "inquiring.audit",
        "mine": "remembering.mine",
        "import-knowledge": "remembering.import_knowledge",
    },
    "Capture": {
        "store-note": "storing.store_note",
        "store-turn": "storing.store_turn",
        "store-command": "storing.store_command",
        "discover-sources": "importing.discover_sources",
        "import-path": "importing.import_path",
        "import-vscode-sessions": "importing.import_vscode_sessions",
        "import-vscode-copilot": "importing.import_vscode_copilot",
    },
    "Your data": {
        "status": "upkeep.status",
        "repos": "repos.repos",
        "config": "config.config",
        "export": "export.export",
        "embed": "embed.embed",
        "sync": "sync.sync",
        "backup": "backup.backup",
        "restore": "backup.restore",
        "forget": "forget.forget",
        "verify": "backup.verify",
        "rebuild": "upkeep.rebuild",
        "init": "upkeep.init",
    },
    "Editors and shells": {
        "install": "install.install",
        "uninstall": "install.uninstall",
        "doctor": "doctor.doctor",
        "shell-init": "shell.shell_init",
        "token": "token.token",
        "hook": "hook.hook",
        "completion": "upkeep.completion",
    },
}


def main() -> None:
    if _is_hook(sys.argv[1:]):  # a hook may neither wait for click to load nor exit as it does on bad flags
        from work_memory.hooks.command import main as hook

        hook(sys.argv[1:])
    from work_memory.cli.common import run
    from work_memory.cli.group import work_memory

    run(work_memory, "work-memory", sys.argv[1:])


def _is_hook(arguments: list[str]) -> bool:
    pairs = zip(["", *arguments], arguments, strict=False)
    words = (each for before, each in pairs if not each.startswith("-") and before not in ("--root", "--home"))
    return next(words, "") == "hook" and {"-h", "--help"}.isdisjoint(arguments)
