"""Text that recurs in the prompts of many sessions."""

from stores import imported, merge

from work_memory.recall.boilerplate import without_boilerplate

WRAPPER = """You are working inside Harbour, an app that runs many agents side by side.
Your work takes place in {folder}, which was set up for you.

Rename the branch before you do anything else, and keep its name under thirty characters.
"""
HABIT = "Run the linter before you commit."


def wrapped(name, request):
    return WRAPPER.format(folder=f"/work/{name}") + request


def cleaned(service, prompt):
    with service.store.reading() as snapshot:
        return without_boilerplate(snapshot, prompt)


def said(service, prompts):
    merge(service, *(imported(f"{at}-{len(prompts)}", text, f"chat {at}") for at, text in enumerate(prompts)))


def test_a_wrapper_goes_once_many_sessions_have_it(service):
    prompt = wrapped("oslo", "Why is the export slow?")
    said(service, [wrapped(name, f"Fix the {name} page.") for name in "abc"])
    assert cleaned(service, prompt) == prompt
    said(service, [wrapped(name, f"Fix the {name} page.") for name in "abcd"])
    assert cleaned(service, prompt) == "Why is the export slow?"
    assert cleaned(service, wrapped("oslo", "")) == ""


def test_a_short_instruction_that_the_user_repeats_stays(service):
    prompts = [f"Please {f'look at part {at} and ' * 12}tell me. {HABIT}" for at in range(6)]
    said(service, prompts)
    assert cleaned(service, prompts[0]) == prompts[0]


def test_repeats_within_one_session_are_no_template(service):
    prompt = wrapped("oslo", "Go on.")
    merge(service, *(imported(f"turn {at}", prompt, position=at) for at in range(6)))
    assert cleaned(service, prompt) == prompt
