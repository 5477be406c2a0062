import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory.util.path_spelling import normalise, normalise_remote, relative_to_repo


@pytest.mark.parametrize(
    "path",
    [
        "C:\\Src\\My App\\",
        "c:/src//x/../my app",
        "/mnt/c/Src/My App",
        "/c/Src/My App",
        "/cygdrive/c/Src/My App",
        "/c:/Src/My App",
        "\\\\?\\C:\\Src\\My App",
        "file:///c%3A/Src/My%20App",
        "file://C:/Src/My App",
        "\\\\wsl$\\Ubuntu\\mnt\\c\\Src\\My App",
    ],
)
def test_spellings_of_a_windows_path(path):
    assert normalise(path) == "c:/src/my app"
    assert relative_to_repo(path + "/Lib/A.py", "C:\\SRC\\my app") == "Lib/A.py"


def test_other_paths():
    assert normalise("file:///home/Ann/cafe\u0301/") == normalise(r"\\wsl.localhost\Debian\home\Ann\café")
    assert normalise("/home/Ann") == "/home/Ann"
    assert normalise(r"\\?\UNC\Server\Share\a") == normalise("file://server/share/a") == "//server/share/a"
    assert normalise("") == ""


@pytest.mark.parametrize(
    ("path", "cwd", "expected"),
    [
        ("./src\\a.py", None, "src/a.py"),
        ("/src/api/src/a.py", None, "src/a.py"),
        ("../a.py", "/src/api/lib/deep", "lib/a.py"),
        ("../api/a.py", None, "a.py"),
        ("../web/a.py", None, "/src/web/a.py"),
        ("/src/api-two/a.py", None, "/src/api-two/a.py"),
        ("D:\\Other\\a.py", None, "D:/Other/a.py"),
        ("/src/api/", None, "."),
    ],
)
def test_relative_to_repo(path, cwd, expected):
    assert relative_to_repo(path, "/src/api", cwd) == expected


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/Acme/API.git",
        "https://ann:p@ss/w#rd@github.com/acme/api/",
        "https://github.com/acme/api?token=hunter2",
        "git@github.com:acme/api.git",
        "ssh://git@ssh.github.com:443/acme/api",
        "github.com/acme/api",
    ],
)
def test_spellings_of_a_remote(url):
    assert normalise_remote(url) == "github.com/acme/api"


def test_azure_remotes_agree_over_ssh_and_https():
    assert normalise_remote("git@ssh.dev.azure.com:v3/o/p/r") == normalise_remote("https://o@dev.azure.com/o/p/_git/r")


@pytest.mark.parametrize("url", ["", "/srv/api.git", "../api", "C:\\src\\api", "file:///srv/api", "acme/api"])
def test_a_local_remote_says_nothing(url):
    assert normalise_remote(url) == ""


@given(st.lists(st.sampled_from(["/", "\\", "C:", "mnt", "c", "Src", ".", "..", " "]), max_size=8).map("".join))
def test_normalising_an_absolute_path_twice_changes_nothing(rest):
    for start in ("/home/", "D:\\"):
        once = normalise(start + "a/b/c/d/" + rest)
        assert normalise(once) == once
