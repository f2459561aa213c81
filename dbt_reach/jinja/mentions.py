"""What a node's Jinja may use, going by the names in it and in the macros that it may reach.

The manifest's `depends_on` lacks a macro that is passed by name, and the vars. Nothing is parsed here, so that asking
about every node of a large project stays cheap.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from dbt_reach.core.ordering import parents_first
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import is_built_in, plain_name

_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
_OPENING = re.compile(r"\{[{%]")
_WORD = re.compile(r"\w+")
_WORKED_OUT_VAR = re.compile(r"""\bvar\s*\((?!\s*(['"])\w+\1\s*[,)])""")
ANY_VAR = "var(...)"
"""Stands among the words for a var whose name is worked out."""
LISTS_COLUMNS = "get_columns_in_relation"
_QUERIES_ROWS = frozenset({"run_query", "statement", "load_result"})
_QUERIES = _QUERIES_ROWS | {"get_relation", "load_relation", LISTS_COLUMNS}
_RUN = frozenset({"target", "is_incremental", "flags", "should_full_refresh"})
_CLOCK = frozenset({"run_started_at", "modules"})


@dataclass(frozen=True)
class Uses:
    template: str
    words: frozenset[str]
    """Those of its own Jinja, and of its macros less dbt's own."""
    macros: dict[str, str]
    """Each such macro's text, by id."""

    @property
    def texts(self) -> list[str]:
        return [self.template, *self.macros.values()]

    @property
    def reads_vars(self) -> bool:
        return "var" in self.words or "env_var" in self.words

    @property
    def queries(self) -> bool:
        return not self.words.isdisjoint(_QUERIES)

    @property
    def queries_rows(self) -> bool:
        return not self.words.isdisjoint(_QUERIES_ROWS)

    @property
    def follows_the_run(self) -> bool:
        """Whether it compiles in CI to other SQL than in production, through no one's edit."""
        return self.queries or not self.words.isdisjoint(_RUN)

    @property
    def follows_environment(self) -> bool:
        """Otherwise every run of dbt compiles it to the same SQL, but for the names of tables."""
        return self.reads_vars or self.follows_the_run or not self.words.isdisjoint(_CLOCK)

    def vars_among(self, names: frozenset[str]) -> frozenset[str]:
        if "var" not in self.words:
            return frozenset()
        # A name such as `snowplow:events` is several words.
        return frozenset(name for name in names if ANY_VAR in self.words or self.words >= set(_WORD.findall(name)))


class Mentions:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._macros = project.manifest.macros or {}
        self._of_node: dict[str, Uses] = {}
        self._words_of_macro: dict[str, frozenset[str]] = {}
        self._reached: dict[frozenset[str], tuple[frozenset[str], dict[str, str]]] = {}

    def of(self, node: Node) -> Uses:
        if node.unique_id not in self._of_node:
            words = words_of(node.template)
            if node.resource_type == "test":  # an argument may be Jinja without braces, as `var('statuses')` is
                words |= frozenset(_WORD.findall(str(node.test_metadata.get("kwargs"))))
            named = self._named(words, node.package_name).union(id for id in node.macros if id in self._macros)
            macro_words, macros = self._reach(named)
            self._of_node[node.unique_id] = Uses(node.template, words | macro_words, macros)
        return self._of_node[node.unique_id]

    def words_below(self, macro_id: str) -> frozenset[str]:
        """The words of a macro, and of all that it may reach."""
        return self._reach(frozenset([macro_id]))[0] if macro_id in self._macros else frozenset()

    def macros_named_in(self, template: str, package: str) -> list[str]:
        return sorted(self._named(words_of(template), package))

    def _reach(self, ids: frozenset[str]) -> tuple[frozenset[str], dict[str, str]]:
        if ids not in self._reached:
            own = sorted(id for id in parents_first(ids, self._callees) if not is_built_in(id, self._project))
            words = frozenset[str]().union(*map(self._words, own))
            self._reached[ids] = words, {id: (self._macros[id].macro_sql or "").strip() for id in own}
        return self._reached[ids]

    def _callees(self, id: str) -> list[str]:
        listed = [callee for callee in self._macros[id].macros if callee in self._macros]
        return [*listed, *self._named(self._words(id), id.split(".")[1])]

    def _words(self, id: str) -> frozenset[str]:
        if id not in self._words_of_macro:
            self._words_of_macro[id] = words_of(self._macros[id].macro_sql or "")
        return self._words_of_macro[id]

    def _named(self, words: frozenset[str], package: str | None) -> frozenset[str]:
        """A name stands for all that `dispatch` could pick for it. Another package's macro needs its name too."""
        if "context" in words:  # `context[name]` can be any macro
            return frozenset(id for id in self._macros if id.split(".")[1] in (package, self._project.name))
        visible = words | {package, self._project.name, "dbt"}
        found = []
        for name in {word.rpartition("__")[2] for word in words} & self._by_plain_name.keys():
            namesakes = self._by_plain_name[name]
            if any(id.split(".")[1] in visible for id in namesakes):
                found += namesakes
        return frozenset(found)

    @cached_property
    def _by_plain_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for id in self._macros:
            found[plain_name(id)].append(id)
        return dict(found)


def words_of(template: str) -> frozenset[str]:
    """The words inside `{{ }}` and `{% %}`, strings included."""
    code = []
    for text in _OPENING.split(_COMMENT.sub("", template))[1:]:
        # A dict or a string can hold a closing mark, so the last one ends the code.
        end = max(text.rfind("}}"), text.rfind("%}"))
        code.append(text[:end] if end >= 0 else text)
    joined = " ".join(code)
    words = frozenset(_WORD.findall(joined))
    return words | {ANY_VAR} if "var" in words and _WORKED_OUT_VAR.search(joined) else words
