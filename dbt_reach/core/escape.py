"""Keeps names and messages from dbt or a BI tool as plain text, wherever a report is shown."""

import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import quote

# Joiners shape Persian, Indic scripts and emoji; other invisible characters can hide or reorder text.
_JOINERS = "\u200c\u200d"
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
_RUNNER_COMMAND = re.compile(r"^\s*:(?=:)|##(?=(?:vso)?\[)")
_WEB_ADDRESS = re.compile(r"https?://[^/\s]\S*", re.IGNORECASE)
_MAX_URL = 2000

# GitHub and GitLab find mentions, references, addresses and emoji after undoing backslashes, but never in code.
# Identifiers match too, and read better as code.
_NEEDS_CODE = re.compile(r"[@`$_]|\w\.\w|:\S|[#!~%&^]\S|\bGH-\d|\b[0-9a-f]{7,}\b", re.IGNORECASE)
_DECIMAL = re.compile(r"[-+]?[\d,]+\.\d{1,3}%?")
_WORD = re.compile(r"(\(*)(\S+?)([.,;:)]{0,3})(?!\S)")
_WORD_OR_SQL = re.compile(r"(\(*)(?:`(?P<sql>[^`]+)`|\S+?)([.,;:)]{0,3})(?!\S)")
_HANDLE = re.compile(r"@[a-z0-9]+(?:[-._/][a-z0-9]+)*", re.IGNORECASE)
_MARKUP = re.compile(r"[\\*\[\]<>|~&#!{}]")


def terminal(text: str) -> str:
    """One line, with no escape code, and none of the commands that CI runners look for anywhere in a log."""
    if not text.isprintable():
        text = "".join(" " if unicodedata.category(c) in _UNSAFE_CATEGORIES and c not in _JOINERS else c for c in text)
    return _RUNNER_COMMAND.sub(r"\g<0> ", text)


def web_address(url: str | None) -> str | None:
    """The URL in a form that cannot end a link early, or None if it is not a web address."""
    if not url or len(url) > _MAX_URL:
        return None
    quoted = quote(url.strip(), safe=":/?#@!$&*+,;=%", errors="replace")
    return quoted if _WEB_ADDRESS.fullmatch(quoted) else None


def markdown(text: str) -> str:
    """For the middle of a line: nothing in it becomes markup, a link or a mention."""
    return _WORD.sub(_markdown_word, terminal(text))


def _markdown_word(match: re.Match[str]) -> str:
    before, word, after = match.groups()
    if _NEEDS_CODE.search(word) and not _DECIMAL.fullmatch(word):
        return f"{before}{markdown_code(word)}{after}"
    return _MARKUP.sub(r"\\\g<0>", match[0])


def markdown_sentence(text: str) -> str:
    """The same for a sentence of ours, in which backticks mark SQL."""

    def escaped(match: re.Match[str]) -> str:
        return f"{match[1]}{markdown_code(match['sql'])}{match[3]}" if match["sql"] else markdown(match[0])

    return _WORD_OR_SQL.sub(escaped, terminal(text))


def markdown_mention(name: str) -> str:
    """A handle stays as it is, and so notifies its owner. Only for names that the team's own files give."""
    return name if _HANDLE.fullmatch(name) else markdown(name)


def markdown_block(escaped: str) -> str:
    """For the start of a line, where more can open a list, a rule or one of GitLab's quick actions."""
    return re.sub(r"^(\d+(?=[.)])|(?=[-+=/]))", r"\1\\", escaped.lstrip())


def markdown_code(text: str) -> str:
    text = terminal(text).strip() or " "
    fence = _fence(text, 1)
    padding = " " if len(fence) > 1 else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def markdown_fenced(lines: Iterable[str]) -> list[str]:
    """A code block that none of its lines can end."""
    shown = list(map(terminal, lines))
    fence = _fence("\n".join(shown), 3)
    return [fence, *shown, fence]


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def mermaid(text: str) -> str:
    """For a quoted label."""
    return re.sub(r"[^\w .,\-\x80-\U0010ffff]|(?<![^\W_])_|_(?![^\W_])", lambda m: f"#{ord(m[0])};", terminal(text))


def slack(text: str) -> str:
    # Slack's apps make a link of an address even in plain text; an invisible word joiner stops them.
    text = re.sub(r":(?=//)|@(?=\w)|\b[wW]{3}(?=\.)", "\\g<0>\u2060", terminal(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def workflow_message(lines: Iterable[str]) -> str:
    """For the message of a GitHub workflow command."""
    return "%0A".join(terminal(line).replace("%", "%25") for line in lines)


def workflow_property(text: str) -> str:
    return workflow_message([text]).replace(":", "%3A").replace(",", "%2C")
