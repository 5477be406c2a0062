"""Dividing a session's steps into tasks. Talk and routine keep the task before them going, and new work does not.

The wording of prompts decides here which steps a digest shows, and never what it claims of them.
"""

from itertools import dropwhile

from work_memory.sessions import prompts
from work_memory.sessions.steps import TaskStep

OWN_SUBJECT = 3
"""A prompt with fewer words of its own than this only keeps a task going, unless it leads to other work."""


def by_task(asked: list[TaskStep]) -> list[list[TaskStep]]:
    """A greeting before the first real request is no task, unless there is nothing else."""
    groups: list[list[TaskStep]] = []
    has_begun = False
    for each in _meant(asked):
        has_begun = has_begun or (bool(groups) and has_substance(groups[-1]))
        if not groups or (_opens_task(each, groups[-1]) if has_begun else not _takes_up(each, groups[-1][0])):
            groups.append([])
        groups[-1].append(each)
    return list(dropwhile(lambda group: not has_substance(group), groups)) or groups


def _meant(asked: list[TaskStep]) -> list[TaskStep]:
    """Without a prompt that the user took back before it changed anything."""
    return [
        each
        for each, following in zip(asked, [*asked[1:], None], strict=True)
        if each.facts.files or each.facts.commits or not (following and prompts.takes_back(following.text))
    ]


def _opens_task(asked: TaskStep, group: list[TaskStep]) -> bool:
    return not _repeats(asked, group) and (_is_other_work(asked, group) or _has_own_subject(asked, group))


def _repeats(asked: TaskStep, group: list[TaskStep]) -> bool:
    """A prompt that was cut off and sent again, perhaps with more, or a plan that alone stood for the request."""
    if asked.is_plan and not any(each.changes_work for each in group):
        return group[0].prompt is None or group[0].is_plan
    return not group[-1].facts.answer and group[0].text[:60] == asked.text[:60]


def _has_own_subject(asked: TaskStep, group: list[TaskStep]) -> bool:
    facts, text = asked.facts, asked.text
    has_made = bool(facts.files or facts.plan)
    if len(prompts.subject_words(text)) < OWN_SUBJECT - has_made or prompts.is_chore(text):
        return False
    is_aside = not (has_made or facts.commits) and prompts.refers_back(text)
    is_unshipped = any(each.changes_work for each in group) and not any(each.has_shipped for each in group)
    ships_it = is_unshipped and asked.has_shipped and not has_made and prompts.mentions_shipping(text)
    return not (is_aside or ships_it or prompts.resume_question(text))


def _is_other_work(asked: TaskStep, group: list[TaskStep]) -> bool:
    """However little a prompt says, its work belongs to an answered request only if it is the go-ahead for that.

    Changes that were reported need no go-ahead. One that comes after a further request may be for that.
    """
    changed = [at for at, each in enumerate(group) if each.changes_work]
    is_reported = bool(changed) and any(each.is_answered for each in group[changed[-1] :])
    short = (each for each in group if each is not group[0] or len(prompts.subject_words(each.text)) < OWN_SUBJECT)
    has_moved_on = any(
        each.is_answered and _goes_on(each) and (each.facts.has_run or each is not group[0]) for each in short
    )
    is_new = any(each.is_answered for each in group) and (has_moved_on or not prompts.agrees(asked.text))
    if asked.changes_work:
        return asked.prompt is None or asked.is_slash_command or is_reported or is_new
    if not (asked.facts.has_run and asked.is_answered and _goes_on(asked)):
        return False
    if changed:  # Its answer is then told after the outcome.
        return is_reported and not (asked.has_shipped or prompts.is_chore(asked.text))
    return is_new


def concluding(group: list[TaskStep]) -> TaskStep | None:
    """The step that reports a task's work, and not the "Committed." that followed it. None is before a change."""
    changed = [at for at, each in enumerate(group) if each.changes_work]
    since = group[changed[-1] :] if changed else group
    done = [each for each in since if each.is_answered or (each.facts.plan and not changed)]
    # With no edits, the work is in commands or plans, and a second try makes the first answer out of date.
    acted = [each for each in done if each.facts.plan or (each.facts.has_run and _goes_on(each))]
    return acted[-1] if acted and not changed else next(iter(done), None)


def _goes_on(asked: TaskStep) -> bool:
    return not (asked.is_slash_command or prompts.is_question(asked.text) or prompts.only_ships(asked.text))


def _takes_up(asked: TaskStep, lead: TaskStep) -> bool:
    """Whether it only agrees to what came of a short request, as "do both" does after a review."""
    return lead.facts.has_run and bool(lead.text) and not prompts.subject_words(asked.text)


def has_substance(group: list[TaskStep]) -> bool:
    done = (each.facts for each in group)
    if any(each.files or each.has_reverted or each.commits or each.pull_requests or each.plan for each in done):
        return True
    lead = group[0]
    if lead.prompt is None:  # Or a later remark would pass for the goal.
        return lead.is_answered
    if lead.is_slash_command and (lead.facts.has_run or lead.is_cut_off):
        return True
    says_enough = len(prompts.subject_words(lead.text)) >= (2 if lead.facts.has_worked else OWN_SUBJECT)
    # "Why is CI failing?" has no subject of its own, and a quota may run out on "fix the tests".
    was_begun = (lead.is_cut_off or lead.facts.has_run) and len(lead.text.split()) > 2
    return (says_enough or was_begun) and not prompts.resume_question(lead.text)
