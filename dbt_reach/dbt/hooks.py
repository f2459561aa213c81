"""What a node's hooks do. They are Jinja that dbt renders only while it builds, so their text is all that we have."""

import re
from typing import NamedTuple

from dbt_reach.dbt.artifacts import Node, as_list, as_mapping
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import closure, macros_of, words_of

HOOK_KEYS = ("pre-hook", "post-hook", "pre_hook", "post_hook")
THIS = "{{ this }}"
WRITING = (
    r"\b(?:update|delete\s+from|(?:insert|merge|copy)\s+(?:into|overwrite)|truncate(?:\s+table)?"
    r"|(?:drop|create\s+or\s+replace)\s+(?:table|view)(?:\s+if\s+exists)?|alter\s+(?:table|view)(?:\s+if\s+exists)?)"
)
"""The start of a statement that can alter the table which it names next."""
_WRITES = re.compile(rf"""{WRITING}\s+(?P<table>[\w."`]+(?![\w."`{{]))?|\bset\s+time\s*zone|\balter\s+session""", re.I)
_KEEPS_DATA = re.compile(
    r"\b(grant|revoke)\s[^;]*|\bupdate\s+statistics"
    r"|\balter\s+(table|view)\s(?![^;]*\b(drop|rename|alter)\s+column)[^;]*?\s(owner\s+to|cluster\s+by"
    r"|add\s+(constraint|primary|foreign|unique|index|search)|set\s+(comment|tag|tblproperties|options))\b",
    re.IGNORECASE,
)
_UPKEEP = re.compile(
    r"(analy[sz]e|vacuum|comment\s+on|create\s+(unique\s+)?index|drop\s+index|cluster|reindex|checkpoint"
    r"|optimize(?!.*\b(final|deduplicate)\b)"
    r"|begin$|commit$|select\s+\d+$|set\s+(local\s+)?(\w+_timeout|\w*work_mem|query_tag|threads|memory_limit))\b",
    re.IGNORECASE,
)
_ANY_THIS = re.compile(r"\{\{-?\s*this\s*-?\}\}")
_RUN_ID = re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_RUN_TIME = re.compile(r"\b\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\.\d{6}\b")
_COMMENT_OR_TEXT = re.compile(r"\{#.*?#\}|--[^\n]*|/\*.*?\*/|('(?:[^']|'')*'|\$\$.*?\$\$)", re.DOTALL)
_STATEMENT = re.compile(r"(?:'(?:[^']|'')*'|\$\$.*?\$\$|[^;])+", re.DOTALL)
_BRANCH_TAG = re.compile(r"\{%[-+]?\s*(?:end)?(?:if|elif|else|for)\b.*?%\}", re.DOTALL)
_MACRO_TAG = re.compile(r"\{%[-+]?\s*(?:end)?macro\b.*?%\}", re.DOTALL)
_TAG = re.compile(r"\{%.*?%\}", re.DOTALL)
_CALL = re.compile(r"\{\{-?\s*(?:\w+\.)?(\w+)\s*\((?:(?!\}\}).)*\}\}", re.DOTALL)
_HAS_HOOKS = re.compile(rb'hook":\s*(?!\[\]|\s)')


class Hook(NamedTuple):
    sql: str
    """As it is written, less what differs from run to run."""
    macros: dict[str, str]
    """The text of those that it calls, by id."""
    runs_first: bool = False
    in_transaction: bool = True

    @property
    def text(self) -> str:
        return " ".join([self.sql, *self.macros.values()]).strip()

    @property
    def is_plain(self) -> bool:
        """Whether it and its macros have no Jinja but `{{ this }}`, so that all its statements surely run."""
        if any(f"{id.rpartition('.')[2]}(" not in self.sql for id in self.macros):  # only named, perhaps never called
            return False
        return not re.search(r"\{[{%]", _MACRO_TAG.sub("", self._without_calls).replace(THIS, ""))

    @property
    def _without_calls(self) -> str:
        names = {id.rpartition(".")[2] for id in self.macros} | {"log", "print"}
        return _CALL.sub(lambda call: ";" if call[1] in names else call[0], _ANY_THIS.sub(THIS, self.text))

    @property
    def statements(self) -> list[str]:
        """What it may run, in any branch. The Jinja inside a statement stays."""
        return statements_of(_TAG.sub(";", _BRANCH_TAG.sub(" ", self._without_calls)))


def statements_of(sql: str) -> list[str]:
    """Each on one line, without comments."""
    statements = _STATEMENT.findall(without_comments(sql))
    return [" ".join(statement.split()) for statement in statements if statement.strip()]


def without_comments(sql: str) -> str:
    return _COMMENT_OR_TEXT.sub(lambda match: match[1] or " ", sql)


def has_hooks(node: Node) -> bool:
    """Decodes nothing."""
    return node.resource_type == "operation" or _HAS_HOOKS.search(node.raw_config) is not None


def hooks_of(project: Project, node: Node) -> list[Hook]:
    """An operation, which is what dbt makes of `on-run-start` and `on-run-end`, is its own hook."""
    if node.resource_type == "operation":
        return [Hook(node.template.strip(), macros_of(project, node))]
    if not has_hooks(node):
        return []
    config, hooks = node.config, []
    for key in HOOK_KEYS:
        for item in as_list(config.get(key)):
            settings = as_mapping(item)
            sql = _same_in_every_run(project, node, str(settings.get("sql", item)))
            called = [id for id in macros_of(project, node) if id.rpartition(".")[2] in sql]
            in_transaction = settings.get("transaction") is not False
            hooks.append(Hook(sql, closure(project, called), key.startswith("pre"), in_transaction))
    return hooks


def _same_in_every_run(project: Project, node: Node, sql: str) -> str:
    """A hook that `config()` gets from a macro is rendered while parsing, with that run's id, time and target."""
    if node.relation_name:
        sql = re.sub(rf"{re.escape(node.relation_name)}(?!\w)", THIS, sql)
    jinja = " ".join([node.template, *macros_of(project, node).values()])
    if "invocation_id" in jinja:  # partial parsing keeps the id of an earlier run, so any id counts
        sql = _RUN_ID.sub("<invocation>", sql)
    if invocation := project.manifest.metadata.invocation_id:
        sql = sql.replace(invocation, "<invocation>")
    return _ANY_THIS.sub(THIS, _RUN_TIME.sub("<time>", sql)).strip()


def keeps_data(statement: str) -> bool:
    """Whether it is known to leave every query's result as it is. Who may run the query is another matter."""
    return bool(_UPKEEP.match(statement) or _KEEPS_DATA.match(statement))


def may_write(hook: Hook) -> bool:
    return _WRITES.search(_KEEPS_DATA.sub("", hook.text)) is not None


def writing_hooks(project: Project, node: Node) -> str:
    """The hooks that can alter the node's own data. One that only writes to a log table cannot."""
    return "\n".join(hook.text for hook in hooks_of(project, node) if _writes_own_data(hook, node))


def _writes_own_data(hook: Hook, node: Node) -> bool:
    for write in _WRITES.finditer(_KEEPS_DATA.sub("", hook.text)):
        if not write["table"]:
            return True
        table = write["table"].rpartition(".")[2].strip('"`').lower()
        if table == (node.alias or node.name).lower() or table in words_of(node.template):
            return True
    return False
