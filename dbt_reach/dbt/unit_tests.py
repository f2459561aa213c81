"""A project's unit tests: which columns their fixtures name."""

import csv
import re
from collections import defaultdict
from typing import Any

import msgspec

from dbt_reach.dbt.artifacts import DependsOn, Json, Node, as_list, as_mapping
from dbt_reach.dbt.project import Project
from dbt_reach.dbt.semantic_layer import section

_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")
_VERSION = re.compile(r"""\b(?:v|version)\s*=\s*['"]?([\w.]+)['"]?""")


class Fixture(msgspec.Struct):
    input: str = ""
    """`ref('orders')`, `source('raw', 'orders')` or `this`. Empty for the expected rows."""
    rows: Any = None
    format: str | None = None

    @property
    def sql(self) -> str | None:
        return self.rows if self.format == "sql" and isinstance(self.rows, str) else None

    @property
    def columns(self) -> list[str]:
        """Those that its rows name, in lower case. A fixture in SQL names none: dbt does not check it."""
        if self.format == "sql":
            return []
        if isinstance(self.rows, str):
            names = next(csv.reader(self.rows.strip().splitlines()), [])
        else:
            names = [name for row in as_list(self.rows) for name in as_mapping(row)]
        return list(dict.fromkeys(name.lower() for name in names))

    def stands_for(self, node: Node) -> bool:
        version = _VERSION.search(self.input)
        names = _QUOTED.findall(_VERSION.sub("", self.input))
        if "source" in self.input.partition("(")[0]:
            return names == [node.source_name, node.name]
        wanted = version[1] if version else node.latest_version
        is_version = node.version is None or wanted is None or str(node.version) == str(wanted)
        return not node.source_name and names[-1:] == [node.name] and is_version


class UnitTest(msgspec.Struct):
    name: str
    given: list[Fixture] = []
    expect: Fixture = msgspec.field(default_factory=Fixture)
    overrides: Json | None = None
    depends_on: DependsOn = msgspec.field(default_factory=DependsOn)
    config: Json | None = None

    def same_as(self, other: "UnitTest | None") -> bool:
        return other is not None and (self.given, self.expect) == (other.given, other.expect)


UnitTests = dict[str, dict[str, UnitTest]]
"""By the id of the model that they test, and then by their own."""


def unit_tests(project: Project) -> UnitTests:
    """The enabled ones."""
    found: UnitTests = defaultdict(dict)
    for id, test in section(project, "unit_tests", UnitTest).items():
        if test.depends_on.nodes and (test.config or {}).get("enabled") is not False:
            found[test.depends_on.nodes[0]][id] = test
    return dict(found)
