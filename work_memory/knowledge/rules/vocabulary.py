"""The English by which a rule is told from a task, and the terms by which two wordings are compared.

A change here needs a new version of the view `mentions.DIRECTIVES`.
"""

import re

from work_memory.text.english import STOP_WORDS
from work_memory.text.terms import stem
from work_memory.text.vague import VAGUE


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


OCCASIONS = {
    _stems(words): occasion
    for words, occasion in {
        "pr description": "write a PR description",
        "commit message": "write a commit message",
        "ticket": "file an issue",
        "pr": "open a PR",
        "commit": "commit",
        "push": "push",
        "merge": "merge",
        "release": "make a release",
        "deploy": "deploy",
        "branch": "make a branch",
        "test": "write tests",
    }.items()
}
"""What follows "when you" for a habit with these terms. The first that fits counts."""
STEPS = frozenset(term for terms in OCCASIONS if len(terms) == 1 for term in terms)
"""What recurs in every project's work. A habit is a way of doing one of these."""
ROUTINE = STEPS | _stems(
    """rebase pull main master origin remote git github upstream stage stash tag ci build lint linter format typecheck
    pass fail failure error warning bug conflict resolve review feedback address reply message description
    summary plan file folder line current latest local locally green wait monitor watch unit integration e2e case
    option approach version"""
)
"""Words of the requests that everybody makes all day. A request of these alone is no rule."""

_FILLER = (VAGUE - _stems("first issue")) | _stems(
    """always never ever dont doesnt didnt shouldnt cant wont lets im ive youre its thats pls plz nah hmm actually
    generate open raise launch run prefer instead rather avoid anymore longer every time whenever wherever everywhere
    future forward mind directly possible necessary needed simply told said forget forgot another etc two without
    switch able ahead hint anywhere don doesn didn shouldn"""
)
_SPELLINGS = [
    (re.compile(r"(?i)\b(?:pull|merge)[ -]requests?\b|\b[pm]rs\b|\bmr\b"), "pr"),
    (re.compile(r"(?i)\b(?:linear|jira|github|an?) issues?\b"), "ticket"),
    (re.compile(r"(?i)https?://\S+|@\S*/\S*|\b(?:claude|agents|gemini)\.md\b|\.md\b|['’]\w*|\bissues?\b"), ""),
]
_WORD = re.compile(r"[^\W_]{2,}")


def terms_of(text: str) -> frozenset[str]:
    """The stems that say what an instruction is about. "Open a PR" and "create the pull request" have the same."""
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    words = (word for word in _WORD.findall(text.lower()) if word not in STOP_WORDS and not word.isdigit())
    return frozenset(map(stem, words)) - _FILLER


def _cue(pattern: str) -> re.Pattern[str]:
    """It is tried only where a word starts, which makes a search several times quicker."""
    return re.compile(rf"\b(?=\w)(?:{pattern})", re.IGNORECASE)


_START = r"(?:^|(?<=[,;:(] )|(?<= - )|(?<=\band )|(?<=\bbut )|(?<=\bso )|(?<=\balso )|(?<=\bplease ))"
_OUGHT = r"(?:should|must|(?:need|have|want) to)"
_DOING = r"(?:run|use|add|create|make|generate|update|write|check|ask|bump|open|do|keep|put|include|format|rebase)"
_STEP = r"(?:commit|push|merg|releas|deploy|pr\b|pull request|finish|done\b|(?:every|each|any) (?:change|edit))"
_WHEN = rf"(?:before|after|when|whenever|every time|each time) (?:\w+ ){{0,3}}{_STEP}"

REMINDER = _cue(
    r"(?:\b(?:did|does|do)n['’]?t (?:i|we|you|your|the|our)\b.{0,30}?"
    r"\b(?:say|tell you|suggest|agree|ask you|have a (?:rule|hint|note))"
    r"|\b(?:i|we)(?:['’]ve| have)? (?:already |just )?(?:told you|said|agreed|asked you|keep telling you)"
    r"|\bhow many times .{0,30}?(?:tell you|say)|\byou (?:forgot|keep forgetting)"
    rf"|{_START}(?:remember|keep in mind|(?:don['’]?t|do not) forget))"
    r"(?: before| already| again)?(?: in \S+)?(?: to| that| you|[,:]|(?= not| never)) (?P<rule>.+)"
)
"""The user points at something that the agent should have known. The rule is what follows."""
STANDING = _cue(
    rf"{_START}(?:from now on|going forward|in (?:the )?future,|as a rule)"
    rf"|(?:{_START}|\b(?:you|we) {_OUGHT} |\b(?:sure|want you) to )(?:always|never(?! mind))(?! \w+(?:ed|[^s]s)\b) \w"
    r"|(?<!can )(?<!could )(?<!do )\bwe (?:always|never|only) (?:ever )?"
    r"(?:do|use|ship|release|write|run|allow|support|push|merge|squash)\b"
    rf"|\b{_WHEN}.{{0,40}}?(?:\b(?:we|you) (?:also )?{_OUGHT}|, (?:please )?{_DOING})\b"
    rf"|{_START}(?:(?:we|you) {_OUGHT} )?{_DOING}\b.{{3,60}} {_WHEN}"
    rf"|(?:\b(?:we|you) {_OUGHT}|\bmake sure)\b.{{3,80}} (?:everywhere|wherever)\b"
)
"""It says in so many words that it holds beyond this task."""
CORRECTION = _cue(
    rf"{_START}(?:(?:you |we )?(?:don['’]?t|do not|should(?:n['’]?t| not)|must not|no longer) "
    r"(?!think|know|see|understand|have|get|worry|care|remember|like|mind|forget)\w|stop \w+ing\b|no more \w|avoid \w"
    r"|no (?!worries|thanks|problems|changes|results|errors)\w+s(?:,? please| in \w| ever)"
    r"|(?:we|this (?:repo|project)) uses? \S|i prefer \w"
    r"|(?:you should |we should )?use .{2,50}(?:instead of|rather than| not\b))"
)
POLITENESS = re.compile(
    r"(?:(?:can|could|would|will) (?:you|we) |(?:you|we) (?:also )?(?:need to|should|can|want to) |let['’]?s |please "
    r"|also |just |now |then |maybe |ok(?:ay)? |ye(?:s|ah|p) |great |it['’]?s (?:fine|ok(?:ay)?) to |feel free to )*",
    re.IGNORECASE,
)
ASKING = re.compile(
    r"(?:make|create|open|raise|launch|do(?! (?:we|you|i|they)\b)|write|give|generate|log"
    r"|add|run|use|update|bump|keep|commit|push|merge|squash|sign)\b",
    re.IGNORECASE,
)
MAKING = re.compile(
    r"(?:make(?! sure| the)|create|open|raise|launch|do|write|give|generate|log|keep"
    r"|squash|sign|commit (?!(?:the|this|these|that|all|any|both|everything|my|your|our)\b))\b",
    re.IGNORECASE,
)
"""A request for a step itself, as in "open a draft PR", and not for work on one, as in "fix the flaky test"."""

NEGATION = re.compile(
    r"\b(?:never|(?:do|should|must)n['’]?t|not|no longer|no more|no need|stop|avoid|instead of|rather than|without"
    r"|no(?= \w+s\b))\b.*?(?=[,;]|\.\s| - | (?:and|but|just|because|always)\b|$)",
    re.IGNORECASE,
)
"""The stretch of a sentence that names what is not wanted."""
ONE_OFF = re.compile(
    r"\b(?:for now|this time|right now|yet|today|just this|(?:for|in|on) (?:this|that|these) (?!repo|project|codebase))"
    r"|https?://|#\d|\bline \d",
    re.IGNORECASE,
)
LEAD_IN = re.compile(
    r"(?:(?:[-*]|\d+[.)]|(?:no|nope|yes|yeah|ok|okay|again|also|wait|actually)[,:!]|and|also|but|so|please|yeah) +)*",
    re.IGNORECASE,
)
CONDITION = re.compile(r"\b(?:while|before|after|when|whenever|every time|each time|if|unless)\b", re.IGNORECASE)
POINTS_BACK = re.compile(
    r"(?:(?:i|you|we|please|always|never|don['’]?t|do|should(?:n['’]?t)?|must|not|to|only|ever|stop|avoid) )*"
    r"(?:\w+ )?(?:it|this|that(?! (?:the|an?|all|every|you|we|there|no)\b)|them|these|those)\b"
    r"(?! (?:repo|project|codebase))|(?:should|must)\S*(?: not| never| always)? be\b",
    re.IGNORECASE,
)
"""As in "never do that again", which says nothing without the chat that it was said in."""
