"""Helpers for tests that run the product and git as real processes."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def run(*args, cwd=None, stdin=None, env=None, check=True):
    """Run `work-memory` with the arguments and return the finished process."""
    command = [sys.executable, "-m", "work_memory", *map(str, args)]
    done = subprocess.run(command, cwd=cwd, input=stdin or "", env=env, capture_output=True, encoding="utf-8")
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def cli(*args, **options):
    """Run `work-memory` and return the JSON it prints."""
    return json.loads(run(*args, **options).stdout)


def git(folder, *args):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    command = ["git", "-C", str(folder), *identity, *map(str, args)]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.strip()


def make_repo(folder: Path, remote=None):
    """A git repository on branch `main` whose one commit is its own."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", f"Start {folder}")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder
