"""Three machines, each with its own replica of the folder, and a delivery service that makes every mistake."""

import os
import random
import shutil
from itertools import count

import pytest
from stores import contents, digest, forget, imported, merge, note, texts, traces

from work_memory.store import records
from work_memory.store.erasure.forgotten_text import MARK
from work_memory.store.sync import exchange

SEEDS = range(int(os.environ.get("WORK_MEMORY_SEEDS", 4)))
STEPS = 60


class World:
    def __init__(self, seed, machine, home, monkeypatch):
        self.random = random.Random(seed)
        self.monkeypatch = monkeypatch
        self.passphrase = "right" if seed % 4 == 3 else None
        self.folders = [home / f"replica-{number}" for number in range(3)]
        self.machines = []
        for number, folder in enumerate(self.folders):
            if number:
                shutil.copytree(self.folders[0], folder)
            self.machines.append(machine(f"machine-{number}", folder, self.passphrase))
        self.numbers = count()
        self.words = {}
        """By event id, the word that only that event has."""
        self.forgotten, self.without_texts, self.withdrawn = set(), set(), set()
        self.versions = []
        """Every state that any file ever had."""

    def step(self):
        steps = [self.write] * 3 + [self.deliver] * 4 + [self.grow, self.forget, self.strike, self.rename, self.undo]
        steps += [self.deliver_late, self.roll_back, self.lose_folder, self.clone, self.lose_index]
        at = self.random.randrange(3)
        self.random.choice(steps)(at)
        self.versions += [each for each in self.files(at).items() if each not in self.versions]

    def files(self, at):
        return {path.name: data for path, data in sorted(contents(self.folders[at]).items())}

    def put(self, at, name, data):
        (self.folders[at] / "segments").mkdir(parents=True, exist_ok=True)
        (self.folders[at] / "segments" / name).write_bytes(data)

    def visible(self, at):
        known = {hit.event.event_id for hit in self.machines[at].search(limit=1000).hits}
        return [each for each in self.words if each in known]

    def write(self, at):
        word = f"zq{next(self.numbers)}xk"
        self.words[note(self.machines[at], f"{word} noted")] = word

    def grow(self, at):
        number = self.random.randrange(4)
        self.words[f"turn-{number}"] = word = f"zqturn{number}xk"
        merge(self.machines[at], imported(f"turn-{number}", word + " more" * self.random.randrange(4), branch=str(at)))

    def undo(self, at):
        if "turn-0" in self.visible(at):
            merge(self.machines[at], records.withdrawal_record("turn-0"))
            self.withdrawn.add("turn-0")

    def forget(self, at):
        if visible := self.visible(at):
            self.forgotten.add(target := self.random.choice(visible))
            forget(self.machines[at], target)

    def strike(self, at):
        if visible := [each for each in self.visible(at) if each not in self.without_texts]:
            self.without_texts.add(target := self.random.choice(visible))
            forget(self.machines[at], text=self.words[target])

    def rename(self, at):
        now = self.random.randrange(4 * 10**12)
        self.monkeypatch.setattr("work_memory.store.index.transaction.now_ms", lambda: now)
        for project in self.machines[at].projects()[:1]:
            if project["paths"] == [] and project["name"].startswith("shop"):
                self.machines[at].rename_project(project["key"], f"shop {now}")

    def deliver(self, at):
        """Some files, some of them in part; the loser of a conflict is kept as a copy, or lost."""
        own = self.files(at)
        for name, data in self.files(self.random.randrange(3)).items():
            if self.random.random() < 0.7:
                if name in own and not data.startswith(own[name]) and self.random.random() < 0.5:
                    self.put(at, name.replace(".", f" (conflict {next(self.numbers)}).", 1), own[name])
                self.put(at, name, data[: self.random.randrange(len(data) + 1)] if self.random.random() < 0.2 else data)
        self.machines[at].search()

    def deliver_late(self, at):
        if self.versions:
            name, data = self.random.choice(self.versions)
            self.put(at, self.random.choice([name, f".{name}.tmp", f"{next(self.numbers)}{name}"]), data)

    def roll_back(self, at):
        self.lose_folder(at)
        for name, data in self.versions[: self.random.randrange(len(self.versions) + 1)]:
            self.put(at, name, data)

    def lose_folder(self, at):
        shutil.rmtree(self.folders[at], ignore_errors=True)

    def lose_index(self, at):
        self.machines[at].close()
        self.machines[at].paths.database.unlink(missing_ok=True)

    def clone(self, at):
        """Another machine becomes a copy of this one, writer id and all, once its own records are safe here."""
        other = (at + 1) % 3
        self.machines[at].restore(self.machines[other].backup(self.folders[at].parent.parent / "backups"))
        for each in (at, other):
            self.machines[each].close()
        for name in ("database", "archive"):
            if (path := getattr(self.machines[at].paths, name)).exists():
                shutil.copy(path, getattr(self.machines[other].paths, name))

    def settle(self):
        """The service works again: every replica gets every file, until nobody writes."""
        agreed = {}
        for turn in range(6):
            for at, machine in enumerate(self.machines):
                own = self.files(at)
                self.lose_folder(at)
                for name, data in (own | agreed if turn == 0 else agreed).items():
                    self.put(at, name, data)
                machine.sync.exchange()
                before, agreed = agreed, self.files(at)
            if turn and all(self.files(at) == before for at in range(3)):
                return
        pytest.fail("the machines never stop writing")


@pytest.mark.parametrize("seed", SEEDS)
def test_machines_converge_and_forgotten_bytes_are_gone(seed, machine, home, monkeypatch):
    monkeypatch.setattr(exchange, "SEGMENT_BYTES", 1500)
    world = World(seed, machine, home, monkeypatch)
    for _ in range(STEPS):
        world.step()
    world.settle()
    everyone = [*world.machines, machine("newcomer", world.folders[0], world.passphrase)]
    living = world.words.keys() - world.forgotten - world.withdrawn
    expected = sorted(MARK if each in world.without_texts else world.words[each] for each in living)
    for service in everyone:
        assert [text.split()[0] for text in texts(service)] == expected
        assert service.verify()["ok"]
    assert len({digest(service) for service in everyone}) == 1
    for each in world.forgotten | world.without_texts:
        assert traces(world.words[each], home) == []
