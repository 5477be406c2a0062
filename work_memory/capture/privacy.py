"""This machine's exclusions and redaction rules, applied to records that were captured earlier or elsewhere."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from work_memory.config import Config, parse_config, read_config
from work_memory.model import Json, Repo, derive_id, place_of

if TYPE_CHECKING:
    from work_memory.capture.exclusions import Exclusions
    from work_memory.store.index.transaction import Transaction
    from work_memory.store.records import Entry

REDACTION_VERSION = 3
"""Raise it when the rules find more. Every store then checks what it holds again."""
_UNSIGHTED = "unsighted place"
_SHORT_TEXT = 200


class Privacy:
    """Every read asks for `key`, so everything else is loaded only when it is used."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.key = privacy_key(config)
        self._has_exclusions = bool(config.exclude_sources or config.exclude_repos or config.exclude_paths)

    @property
    def screen(self) -> Callable[[Json], bool] | None:
        """Whether an event is excluded depends on other records too. A new object has nothing that pickle refuses."""
        return None if self._has_exclusions else Privacy(self._config).has_secret

    def has_secret(self, record: Json) -> bool:
        return self.redacted(record) is not record

    def excluded(self, transaction: Transaction, entries: Sequence[Entry]) -> list[Json]:
        if not self._has_exclusions:
            return []
        events = [record for record, _ in entries if record["record"] == "event" and "timestamp" in record]
        arriving = [record for record, _ in entries if record["record"] == "repo"]
        known = transaction.records("repo", targets={each.get("repo_key", "") for each in events})
        sightings: dict[str, list[Repo]] = {}
        for record in arriving + known:
            sightings.setdefault((repo := Repo.from_record(record)).place, []).append(repo)
            if transaction.local(_UNSIGHTED, repo.place):
                transaction.set_local(_UNSIGHTED, repo.place, None)
                transaction.recheck()
        for place in set(map(place_of, events)) - sightings.keys():  # its remote may turn out to be excluded
            transaction.set_local(_UNSIGHTED, place, True)
        for place in sightings if transaction.records("join") else ():  # A deleted worktree goes with its checkout.
            sightings[place] += filter(None, [transaction.projects.joined_to(place)])
        joins = [record["id"] for record, _ in entries if record.get("action") == "join"]
        if joins and len(transaction.shown(joins)) < len(set(joins)):
            transaction.recheck()
        exclusions = self._exclusions(transaction)
        return [each for each in events if exclusions.record(each, sightings.get(place_of(each), []))]

    def redacted(self, record: Json) -> Json:
        from work_memory.store.rewriting import rewritten

        return rewritten(record, self._redact)

    @cached_property
    def _redact(self) -> Callable[[str], str]:
        from work_memory.capture.redaction.redactor import Redactor

        redact = Redactor(self._config.redact_patterns)
        remembering = lru_cache(maxsize=20_000)(redact)
        return lambda text: remembering(text) if len(text) < _SHORT_TEXT else redact(text)

    def _exclusions(self, transaction: Transaction) -> Exclusions:
        """They remember what they saw of the disk, so they last for one transaction only."""
        from work_memory.capture.exclusions import Exclusions

        if "exclusions" not in transaction.memo:
            transaction.memo["exclusions"] = Exclusions(self._config)
            if transaction.totals.get("privacy") != self.key:
                transaction.memo["exclusions"].look_for_checkouts()
        exclusions: Exclusions = transaction.memo["exclusions"]
        return exclusions


def privacy_key(config: Config) -> bytes:
    lists = config.exclude_sources, config.exclude_repos, config.exclude_paths, config.redact_patterns
    if not any(lists):  # the usual case, which then need not load OpenSSL for a hash
        return b"%d" % REDACTION_VERSION
    return derive_id(REDACTION_VERSION, *map(sorted, lists)).encode()


def settings_at(path: Path) -> Privacy:
    """As the config file has them now."""
    return _parsed(read_config(path), path)


@lru_cache(maxsize=4)
def _parsed(text: str | None, path: Path) -> Privacy:
    return Privacy(Config() if text is None else parse_config(text, path))
