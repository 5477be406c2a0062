"""The lines by which test runners, compilers, linters and git say how a run went.

The patterns run in RE2, so that an output of any size is searched once and in linear time.
"""

from enum import Enum
from functools import cache
from typing import Any

import re2

_SOME = r"[1-9]\d*"
_TASK = r"(?:\[[\w:./ -]+\] |[\w@/.-]+:[\w:-]+: |[\w@/.-]+ [\w:-]+: )?"
"""What a task runner puts before each line."""
_COUNTS = r"[\s=]*(?:(?:Tests?|Test Suites|Test Files|Errors):? +)?(?:\d+ \w+ ?[,|;] +)*"
_PROGRAM = r"(?:\(eval\)|[\w/.-]+)(?::\d+|: line \d+)?"


class Sign(Enum):
    """Each line of a value is one pattern."""

    FAILURE = rf"""^{_TASK}\s*(?:--- FAIL|FAIL(?:ED|URE|URES)?\b|\(fail\) )
        ^{_TASK}(?:panic: |fatal error: |not ok \d|Found {_SOME} errors?|{_SOME} issues?:|(?:#|\x{{2139}}) fail {_SOME})
        ^{_TASK}{_COUNTS}{_SOME} (?:fail|failed|failing|failures?|errors?)\b
        \b(?:examples?|tests?|runs|assertions|skipped), {_SOME} (?:failures?|errors?)\b
        \b(?:Failures|Errors|Failed): +{_SOME}\b|test result: FAILED|\[(?:build|setup) failed\]
        ✖ \d+ problems? \({_SOME} error|ESLint found too many warnings|Some errors were emitted
        \berror (?:TS|CS)\d+:|^error(?:\[E\d+\]|: could not compile|: script .* exited|: test failed)
        ^{_TASK}(?:vet: )?[\w./-]+\.go:\d+:\d+: |^[\w./-]+:\d+(?::\d+)?: (?:fatal )?error\b
        ^{_TASK}\s*(?:npm (?:ERR!|error)|ELIFECYCLE|g?make(?:\[\d+\])?: \*\*\*|ERROR +(?:task|run) failed)
        ^{_TASK}\s*(?:Failed to compile|Failed: +\S+#|error Command failed|\[warn\] Code style issues)
        BUILD FAIL|[Bb]uild (?:failed|FAILED)|error during build|Exited with code {_SOME}|[Ww]ould reformat
        \b{_SOME} tests? (?:failed out of|FAILED)|tests run: .* {_SOME} failed|failures, {_SOME} (?:errors?|invalid)\b
        ^Executed \d+ out of .* (?:fails?|skipped)\b|^ +{_SOME} Error\(s\)|^\*\* [A-Z]+ FAILED|, with {_SOME} failures?
        ^ *evaluation failed :\(|^ +[\w.-]+: FAIL code|^== Compilation error|Test run with .* failed after
        ^Jest: .* threshold .* not met|^ +Errors +{_SOME} errors?|^(?:#|\x{{2139}}) cancelled {_SOME}"""
    """A check says that it failed."""

    SUCCESS = rf"""^{_TASK}{_COUNTS}{_SOME} (?:passed|passing)\b
        ^{_TASK}\s*(?:0 fail\b|(?:#|\x{{2139}}) fail 0|OK(?: \(.*\))?$|PASS$|Passed! |All (?:checks|tests) passed)
        test result: ok\.|\b(?:examples?|tests?|runs|assertions), 0 failures|100% tests passed
        ^DONE \d+ tests(?:, \d+ skipped)? in|BUILD SUCCE|Build (?:succeeded|complete)|\[build\] Complete!
        ^{_TASK}\s*(?:Finished .* target\(s\) in|✓ built in|(?:✓ )?Compiled successfully|Tasks: +\d+ successful)
        ^{_TASK}\s*(?:0 issues\.|Success: no issues|Found 0 errors|0 errors\b|Checked \d+ files? in )
        ^{_TASK}(?:All matched files use Prettier|\d+ files? already formatted)|✖ \d+ problems? \(0 errors
        ^OK, but |^ *congratulations :\)|, with 0 failures|Test run with .* passed after|^\*\* [A-Z]+ SUCCEEDED
        ^Executed \d+ out of \d+ tests?: \d+ tests? pass(?:es)?\.|^ok \| \d+ passed|tests run: \d+ passed"""
    """A check's closing summary, when nothing says that it failed."""

    PART_PASSED = rf"""^{_TASK}ok\s+\S+\s+(?:\(cached\)|[\d.]+s)
        ^{_TASK}(?:\s*--- PASS|\s*{_SOME} pass$|Finished in [\d.]+m?s$|Exited with code 0)"""
    """A package, a test or a task passed. Others may follow."""

    ERROR = rf"""^(?:fatal|error|ERROR|Error): |^Traceback \(most recent|^\w+(?:Error|Exception): |^exit status {_SOME}$
        ^{_PROGRAM}: .*(?i:command not found|no such file or directory|permission denied|no matches found|parse error)
        ^CONFLICT \(|^ ! \[(?:remote )?rejected\]|^husky - .* failed|^unknown (?:flag|command)
        ^go: .*(?:cannot|not found|no go files)"""
    """A program or the shell reports an error. A test that passes may log one too."""

    DOUBT = r"(?i:(?:^|\s)(?:errors?|fail|failed|failures?|exception|timed out|killed)(?:$|[\s:!]))|[✗✘✖]"
    """Wording that may be the failure of one check among several, in a form that is not known here."""

    COMMIT = r"^\[[^\s\]]+(?: \(root-commit\)| HEAD)? [0-9a-f]{7,40}\] |^ok ✓ [0-9a-f]{7,40}$"
    PULL_REQUEST = r"^https://[\w.:-]+/[\w./-]+/(?:pull|merge_requests|pull-requests)/\d+$"

    def is_in(self, output: bytes) -> bool:
        return bool(_compiled(self).search(output))

    def lines(self, output: bytes) -> list[str]:
        found, position, search = [], 0, _compiled(self).search
        while position <= len(output) and (match := search(output, position)):
            end = output.find(b"\n", match.end())
            position = (len(output) if end < 0 else end) + 1
            start = output.rfind(b"\n", 0, match.end()) + 1
            found.append(output[start : position - 1].decode(errors="replace").strip())
        return found


@cache
def _compiled(sign: Sign) -> Any:
    options = re2.Options()
    options.never_capture = True
    return re2.compile(("(?m)" + "|".join(map(str.strip, sign.value.split("\n")))).encode(), options)
