"""Which of its checkouts gives a project its name."""

import re
from collections import Counter

from work_memory.model import Repo
from work_memory.util.path_spelling import base_name


def likeliest_name(repos: list[Repo]) -> str:
    return repos[0].name if len({repo.name for repo in repos}) == 1 else most_telling(repos).name


def most_telling(repos: list[Repo]) -> Repo:
    """The one with a name that a remote confirms, else that of a checkout's folder, else the commonest and shortest."""
    counts = Counter(repo.name for repo in repos)
    published = {repo.remote.rpartition("/")[2] for repo in repos}

    def rank(repo: Repo) -> tuple[bool, bool, bool, int, int, str, str]:
        name = repo.name
        doubts = not repo.is_git, name.lower() not in published, name != base_name(repo.path)
        return *doubts, -counts[name], len(name), name, repo.place

    return min(repos, key=rank)


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
