"""How a later command stands to a failed one: the same check, a way round it, or a change in between."""

import re

from work_memory.capture.outcome.command_line import SimpleCommand, steps_of
from work_memory.model import Event

_REDIRECTION = re.compile(r" (?:\d?>&\d|[\d&]?>>? ?\S+)")
_PLUMBING = re.compile(r" 2>&1| \| (?:head|tail|grep)\b[^;&]*?(?= ?(?:;|&&|$))")
_LOOKS = re.compile(
    r"(?:ls|pwd|wc|which|type|stat|file|tree|du|df|ps|pgrep|lsof|test|\[|for|if|while|printenv|date|sort)(?: |$)"
    r"|git (?:-\S+ \S+ )*(?:status|branch|remote|rev-\S+|ls-\S+|add|diff|show|log)\b"
    r"|\S+ (?:\S+ )?(?:list|ls|show|doc|env|info|version|why)(?: |$)|.* --(?:help|version)\b"
    r"|(?:python[\d.]*|node|bun|ruby) -[ce]? "
)
_REWRITES = re.compile(r"\b(?:fix|write|fmt|format|build)\b")
_RISKY = re.compile(
    r"(?<![\w./-])(?:/\S*bin/)?(?:rm|rmdir|del|rd|rimraf|remove-item|unlink|shred|dd|mkfs\S*|kill|pkill|killall"
    r"|taskkill|sudo|ssh|scp|rsync|reboot|shutdown|vercel|netlify|heroku|flyctl)(?: |$)"
    r"|\bgit (?:\S+ ){0,4}?(?:push|clean|restore|checkout|stash|rebase|filter-\S+|branch -d)\b"
    r"|(?<![a-z])(?:deploy|publish|release|upload|destroy|delete|drop|dropdb|truncate|prune|purge|wipe|reset"
    r"|flush(?:all|db)?|prod|production)(?![a-z])|--(?:force|no-verify|hard|accept-data-loss|insecure)\b"
    r"|\b(?:terraform|tofu|pulumi|kubectl|helm) |\bdocker\S* .*\b(?:push|down|rmi)\b|\bmigrate:fresh|\bdb[: ]push"
    r"|\bpr merge\b|\| *(?:ba|z)?sh\b|\bchmod -r\b",
    re.IGNORECASE,
)


def bare(event: Event) -> str:
    """Its command on one line, without what only trims the output or changes to the folder that it was in."""
    lines = (line.strip() for line in (event.command_text or "").replace("\\\n", "").strip().splitlines())
    return _PLUMBING.sub("", "; ".join(lines)).removeprefix(f"cd {event.cwd} && ")


def repeats(later: str, failed: str) -> bool:
    """Whether the later command runs every check of the failed one, or every step if it has no check."""
    wanted = _checked(failed)
    is_on_other_code = "git stash" in later and "git stash" not in failed
    return bool(wanted) and not is_on_other_code and set(wanted) <= {_spelled(step) for step in steps_of(later)}


def varies(later: str, failed: str, error: str) -> bool:
    """Whether it asks the same of another program, adds a wrapper or options, or drops what the error names."""
    old, new = _checked(failed), _checked(later)
    if len(old) != 1 or len(new) != 1 or "git stash" in later:
        return False
    before, after = ([word for word in each[0].split() if word != "run"] for each in (old, new))
    if len(before) > 1 and before[1:] == after[1:]:
        return True
    dropped, added = [word for word in before if word not in after], [word for word in after if word not in before]
    if dropped:
        return before[0] == after[0] and all(word.startswith("-") and word.lstrip("-") in error for word in dropped)
    return bool(added) and (added[0].startswith("-") or after[-len(before) :] == before)


def changes_something(command: str) -> bool:
    return any(map(_changes_something, steps_of(command)))


def only_looks(command: str) -> bool:
    """Whether it only looks at files. Its error is then an answer, such as that a file is absent."""
    return all(step.is_quiet or step.program in ("ls", "cat", "stat", "test", "which") for step in steps_of(command))


def runs_tests(command: str) -> bool:
    return any(step.runs_tests for step in steps_of(command))


def is_risky(text: str) -> bool:
    """Whether a command may destroy, deploy or switch off a safeguard. In doubt it does."""
    return bool(_RISKY.search(" ".join(text.split())))


def _changes_something(step: SimpleCommand) -> bool:
    if step.is_check:
        return bool(_REWRITES.search(step.line)) and not step.runs_tests
    if step.program in ("export", "source", "unset") or step.line.startswith("sed -i"):
        return True
    return not (step.is_quiet or step.shows_text or step.program == "echo" or _LOOKS.match(step.line))


def _checked(command: str) -> list[str]:
    steps = [step for step in steps_of(command) if not step.is_quiet]
    return [_spelled(step) for step in [step for step in steps if step.is_check] or steps]


def _spelled(step: SimpleCommand) -> str:
    return _REDIRECTION.sub("", step.line)
