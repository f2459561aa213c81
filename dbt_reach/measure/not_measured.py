"""Why something was not measured. A warehouse's own words may quote data, so reports get ours."""

import re

from dbt_reach.core.errors import ReachError
from dbt_reach.core.escape import terminal

_SQL_FAULTS = {
    r"division by zero|divide by zero": "it divides by zero",
    r"more than one row": "a subquery returns more than one row",
    r"out of range|overflow": "a value is out of range",
    r"invalid input syntax|conversion error|could not convert|cannot parse": "a value cannot be converted",
    r"syntax error|parser error": "it has a syntax error",
    r"ambiguous": "a name is ambiguous",
    r"group by|aggregate function": "a column is not grouped, or an aggregate is misplaced",
    r"(function|operator)\b.*does not exist|no function matches|unknown function|no matching signature": (
        "a function or operator does not exist for these types"
    ),
    r"column\b.*(does not exist|not found)|does not have a column": "a column does not exist",
    r"(invalid|unknown [\w ]*) ?identifier|unrecognized name": "a name does not exist",
    r"cannot be matched|cannot (cast|compare|mix)|must be type|illegal type": "its types do not fit",
    r"binder error|sql compilation error": "its SQL is not valid",
}
_OTHER_TROUBLE = {
    r"permission denied|access denied|not authorized|insufficient privilege|not enough privileges": (
        "the profile's role may not read all that it needs"
    ),
    r"bytes ?billed|bytes to read|scan limit": "it would read more than the limit",
    r"out of memory|memory limit|no space left|resources exceeded": "the warehouse ran out of room",
    r"read-?only": "it tries to write",
}
_TIMED_OUT = re.compile(r"statement timeout|timeout exceeded|exceeded (the )?maximum time|warehouse timeout", re.I)
_DBT_HEADING = re.compile(r"\A\w+ Error\n")
_FAULT_CLASSES = ("21", "22", "42", "0A")
"""SQLSTATE: cardinality, data, syntax or naming, and a feature that is not supported."""
_DENIED = "42501"
_CANCELLED = "57014"


class NotMeasurable(Exception):
    """Its message is the reason, in words that are safe to post."""


class TimedOut(NotMeasurable):
    pass


class QueryFailed(NotMeasurable):
    def __init__(self, reason: str, detail: str, is_fault: bool) -> None:
        super().__init__(reason)
        self.detail = terminal(_DBT_HEADING.sub("", detail).strip().partition("\n")[0])
        """The warehouse's own words."""
        self.is_fault = is_fault
        """Whether the SQL is to blame, rather than the role, a limit or the network."""


class NoConnection(ReachError):
    pass


def failure_of(detail: str, sqlstate: str | None, time_limit: float) -> NotMeasurable:
    """An error that is not known to be the SQL's fault is never taken for one, since that would block the change."""
    # The rest of a message quotes the SQL, whose words say nothing of the error.
    message = re.split(r"\n\s*LINE \d+:| [Ii]n scope | while executing ", detail)[0]
    if sqlstate == _CANCELLED or _TIMED_OUT.search(message):
        return timed_out(time_limit)
    fault = _phrase(message, _SQL_FAULTS)
    if sqlstate and sqlstate.startswith(_FAULT_CLASSES) and sqlstate != _DENIED:
        return QueryFailed(fault or "its SQL is not valid", detail, is_fault=True)
    trouble = _phrase(message, _OTHER_TROUBLE)
    if fault and not trouble and not sqlstate:
        return QueryFailed(fault, detail, is_fault=True)
    return QueryFailed(trouble or "the warehouse could not run it", detail, is_fault=False)


def timed_out(seconds: float) -> TimedOut:
    return TimedOut(f"it ran for more than {seconds:.3g} seconds")


def _phrase(message: str, phrases: dict[str, str]) -> str | None:
    return next((phrase for pattern, phrase in phrases.items() if re.search(pattern, message, re.IGNORECASE)), None)
