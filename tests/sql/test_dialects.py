"""The table of warehouses is the only place that knows one from another."""

import ast
from dataclasses import fields
from pathlib import Path

from sqlglot import exp

import dbt_reach.sql
from dbt_reach.core.dialects import DIALECTS, Dialect

SQL = Path(dbt_reach.sql.__file__).parent


def nodes(paths):
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            yield path.name, node


def test_no_module_of_sql_names_a_dialect():
    names = {dialect.name for dialect in DIALECTS}
    constants = [(file, node) for file, node in nodes(SQL.glob("*.py")) if isinstance(node, ast.Constant)]
    assert constants
    assert [f"{file}:{node.lineno}" for file, node in constants if node.value in names] == []


def test_every_trait_is_asked_for():
    asked = {node.attr for _, node in nodes(SQL.parent.rglob("*.py")) if isinstance(node, ast.Attribute)}
    assert [field.name for field in fields(Dialect) if field.name not in asked] == []


def test_type_rules_name_nodes_that_exist():
    named = {name for dialect in DIALECTS for rule in dialect.refuses for name in rule.operations.split()}
    named |= {name for dialect in DIALECTS for name in dialect.returns}
    assert [name for name in named if not name.islower() and not hasattr(exp, name)] == []
