from agent_histories import WINDSURF, placed, windsurf
from histories import read


def test_what_was_rejected_is_left_out_and_a_viewed_file_gives_the_folder(home):
    log = [
        WINDSURF[0],
        windsurf("view_file", path="file:///c%3A/code/till/a.py"),
        windsurf("run_command", command="rm -r .", user_rejected=True),
        windsurf("code_action", path="file:///a.py", acknowledgement_type="ACKNOWLEDGEMENT_TYPE_REJECT"),
        windsurf("code_action", "error", path="file:///a.py"),
        windsurf("hologram"),
    ]
    found = read(placed(home, "windsurf", log))
    assert (found.commands, found.messages[0].edits, found.unknown) == ([], (), ["hologram"])
    assert found.chats[0].cwd == "c:\\code\\till"


def test_a_reverted_turn_leaves_recall(home, service):
    for words in ("Use floats for now", "Use cents"):
        placed(home, "windsurf", [*WINDSURF, windsurf("user_input", user_response=words)])
        service.importer.run()
    assert [event.text for event in service.events()][3:] == ["Use cents"]
