"""What new, edited and dropped hooks do. A statement that is not known to be harmless counts as a change."""

import re
from collections.abc import Iterator

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.hooks import WRITING, Hook, hooks_of, keeps_data, may_write
from dbt_reach.edits.comparison import Comparison
from dbt_reach.edits.finding import Finding

_WRITTEN = re.compile(rf"""{WRITING}\s+(?:\{{\{{-?\s*(?:ref|source)\(([^)]*)\)|([\w."`]+))""", re.IGNORECASE)
"""`update {{ ref('orders') }}` or `update analytics.orders`, with the arguments of the call or with the table."""
_DEPENDS_ON_DATA = re.compile(r"create\s+unique\s+index|\sadd\s+(constraint|primary|foreign|unique)\b", re.IGNORECASE)


class HookEdit:
    """The hooks that differ between the two sides of a node."""

    def __init__(self, comparison: Comparison, old: Node | None, new: Node | None) -> None:
        self._base = comparison.base
        before = hooks_of(comparison.base, old) if old else []
        after = hooks_of(comparison.head, new) if new else []
        # A new node inherits the hooks of its folder, which production runs already.
        self.added = _only_in(after, before if old or not after else comparison.production_hooks)
        self.dropped = _only_in(before, after)
        self._by_var = [
            hook for hook in after if old and hook not in self.added and comparison.reads_edited_var(hook.text)
        ]
        """Those whose text is the same, and that will run with another value."""

    def findings(self) -> Iterator[Finding]:
        """A hook that writes to a table is left to `dbt.storage` and `written_nodes`, which know to which."""
        for hook in self._by_var:
            if not all(map(keeps_data, hook.statements)):
                phrase = f"has a hook that reads an edited var: `{_short(hook.sql)}`"
                yield Finding(phrase, "a hook reads an edited var, and was not run.")
        for hook in (*self.added, *self.dropped):
            is_new = hook in self.added
            unknown = [statement for statement in hook.statements if not keeps_data(statement)]
            if unknown and any(not re.match(WRITING, statement, re.IGNORECASE) for statement in unknown):
                verb = "gains" if not self.dropped else "loses" if not self.added else "edits"
                yield Finding(
                    f"{verb} the hook `{_short(hook.sql)}`", "a hook was edited, and what it does is not known."
                )
            elif is_new and may_write(hook):
                yield Finding(unchecked="a new or edited hook writes to a table, and was not run.")
            elif is_new and _DEPENDS_ON_DATA.search(hook.text):
                yield Finding(unchecked="a hook adds a constraint, which fails the run if the data breaks it.")

    def written_nodes(self) -> Iterator[str]:
        """The ids of the base's nodes that these hooks write to."""
        texts = [hook.text for hook in (*self.added, *self.dropped, *self._by_var) if may_write(hook)]
        for arguments, table in _WRITTEN.findall("\n".join(texts)):
            if names := re.findall(r"""['"](\w+)['"]""", arguments):
                yield from (id for id, node in self._base.relations.items() if node.name == names[-1])
            elif table:
                parts = re.sub('["`]', "", table).lower().split(".")
                yield from self._base.find(tuple(parts))


def _only_in(hooks: list[Hook], others: list[Hook]) -> list[Hook]:
    known = [(other.text.split(), other.runs_first) for other in others]
    return [hook for hook in hooks if (hook.text.split(), hook.runs_first) not in known]


def _short(sql: str) -> str:
    line = " ".join(sql.split())
    return line if len(line) <= 60 else f"{line[:59]}…"
