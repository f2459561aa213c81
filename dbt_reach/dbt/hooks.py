"""What a node's hooks do. They are Jinja that dbt renders only while it builds, so their text is all that we have."""

import re

from dbt_reach.dbt.artifacts import Node, as_list
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import closure, macros_of

HOOK_KEYS = ("pre-hook", "post-hook", "pre_hook", "post_hook")
WRITING = (
    r"\b(?:update|delete\s+from|(?:insert|merge|copy)\s+(?:into|overwrite)|truncate(?:\s+table)?"
    r"|(?:drop|create\s+or\s+replace)\s+(?:table|view)(?:\s+if\s+exists)?|alter\s+(?:table|view)(?:\s+if\s+exists)?)"
)
"""The start of a statement that can alter the table which it names next."""
_WRITES = re.compile(rf"{WRITING}\s|\bset\s+time\s*zone|\balter\s+session", re.IGNORECASE)
_HARMLESS = re.compile(
    r"\b(grant|revoke)\s[^;]*|\bupdate\s+statistics|\balter\s+(table|view)\s[^;]*?\s(owner\s+to|cluster\s+by"
    r"|add\s+(constraint|primary|foreign|index|search)|set\s+(comment|tag|tblproperties|options))\b",
    re.IGNORECASE,
)


def hook_texts(project: Project, node: Node) -> list[str]:
    """Each of its hooks, followed by the macros that it calls."""
    config, texts = node.config, []
    for key in HOOK_KEYS:
        for hook in as_list(config.get(key)):
            sql = str(hook.get("sql") if isinstance(hook, dict) else hook)
            called = [id for id in macros_of(project, node) if id.rpartition(".")[2] in sql]
            texts.append(" ".join([sql, *closure(project, called).values()]).strip())
    return texts


def writing_hooks(project: Project, node: Node) -> str:
    """The hooks that can alter data. Grants and indexes are not among them."""
    return "\n".join(text for text in hook_texts(project, node) if _WRITES.search(_HARMLESS.sub("", text)))
