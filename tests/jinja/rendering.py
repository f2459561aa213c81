"""Renders one template in a small project."""

import json

from dbt_reach.dbt.inputs import Inputs
from dbt_reach.jinja.render import render
from dbt_reach.jinja.render_job import Mode
from dbt_reach.jinja.side import Side
from dbt_reach.jinja.variables import digests_of
from tests.projects import project


def macros(**sources):
    """`name` is the project's own macro, and `package__name` a package's."""
    found = {}
    for key, source in sources.items():
        package, name = key.split("__", 1) if "__" in key else ("shop", key)
        found[f"macro.{package}.{name}"] = {"macro_sql": source, "original_file_path": f"macros/{name}.sql"}
    return found


def declaring(vars=None, **inputs):
    digests, values = digests_of(vars or {})
    return Inputs(declared={"shop": digests}, values=values, **inputs)


def side_of(folder, models, inputs=None, **options):
    return Side(project(folder, json.loads(json.dumps(models)), **options), inputs or Inputs())


def rendered(folder, template, inputs=None, mode=None, others=None, **options):
    model = {"sql": "", "raw_code": template}
    side = side_of(folder, {"orders": "select 1 as id", **(others or {}), "m": model}, inputs, **options)
    return render(side, side.project.nodes["model.shop.m"], mode or Mode()).sql
