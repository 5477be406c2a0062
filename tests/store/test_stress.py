import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "stress.py"


def test_killed_processes_lose_nothing():
    pytest.importorskip("mcp", exc_type=ImportError)
    done = subprocess.run([sys.executable, SCRIPT, "--kills", "12", "--writers", "3"], capture_output=True, text=True)
    assert done.stdout.strip().endswith(" 0 faults"), done.stdout + done.stderr
