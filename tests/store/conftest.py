from contextlib import ExitStack

import pytest

from work_memory import MemoryService
from work_memory.store import crypto
from work_memory.store.sync import background


@pytest.fixture(autouse=True)
def quick_keys_and_patient_callers(monkeypatch):
    """A busy test machine must not pass for a slow folder."""
    monkeypatch.setattr(crypto, "SCRYPT_COST", 16)
    monkeypatch.setattr(background, "STALL_SECONDS", 60)
    monkeypatch.setattr(background, "WORK_SECONDS", 60)


@pytest.fixture
def folder(home):
    return home / "cloud"


@pytest.fixture
def machine(home):
    """Opens the store of that name, and joins it to a folder if one is given."""
    with ExitStack() as stack:

        def opened(name, folder=None, passphrase=None):
            service = stack.enter_context(MemoryService(home / name))
            if folder:
                service.sync.exchange(folder, encrypt=bool(passphrase), passphrase=lambda is_new: passphrase)
            return service

        yield opened
