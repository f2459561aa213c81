"""Definitions from environment variables, for a code location that holds nothing but dbt-reach."""

import os
from typing import Any

import dagster as dg

from dbt_reach.core.errors import ReachError
from dbt_reach.dagster.definitions import build_dbt_reach_defs
from dbt_reach.dagster.resources import DbtReachResource, MetabaseResource, SlackResource

_REQUIRED = ("DBT_REACH_STORE", "DBT_REACH_ARTIFACTS", "METABASE_URL", "METABASE_DATABASE_ID")
_OPTIONAL = {
    "DBT_REACH_POLICY": "policy",
    "DBT_REACH_EXPOSURES": "exposures",
    "DBT_REACH_OUTSIDE_TABLES": "outside_tables",
    "DBT_REACH_FAIL_ON": "fail_on",
}
_LOGIN = {"METABASE_USERNAME": "username", "METABASE_PASSWORD": "password"}
_SLACK = {"SLACK_BOT_TOKEN": "token", "SLACK_WEBHOOK_URL": "webhook_url"}
_META_FILE = "DBT_REACH_DASHBOARD_META"


def is_configured() -> bool:
    """An empty variable counts: it is what an unset secret becomes in many deployments."""
    return any(name in os.environ for name in (*_REQUIRED, *_OPTIONAL, *_LOGIN, _META_FILE, "METABASE_API_KEY"))


def build_defs_from_environment() -> dg.Definitions:
    if missing := [name for name in _REQUIRED if not os.environ.get(name)]:
        raise ReachError(
            f"Set {', '.join(missing)} too. The bundled example runs only when no DBT_REACH_ or METABASE_ setting is "
            "given."
        )
    # Only the refresh resolves the key, so it may be unset wherever pull requests are assessed.
    login = _bound(_LOGIN) if not os.environ.get("METABASE_API_KEY") else {}
    slack = _bound(_SLACK)
    return build_dbt_reach_defs(
        DbtReachResource(store=dg.EnvVar("DBT_REACH_STORE"), **_bound(_OPTIONAL)),
        production=os.environ["DBT_REACH_ARTIFACTS"],
        metabase=MetabaseResource(
            url=dg.EnvVar("METABASE_URL"),
            database_ids=_database_ids(os.environ["METABASE_DATABASE_ID"]),
            dashboard_meta_file=os.environ.get(_META_FILE) or None,
            **(login or {"api_key": dg.EnvVar("METABASE_API_KEY")}),
        ),
        slack=SlackResource(**slack) if slack else None,
        project_dir=os.environ.get("DBT_REACH_PROJECT_DIR") or None,
        target_name=os.environ.get("DBT_REACH_TARGET_NAME") or None,
        autostart=_autostart(os.environ.get("DBT_REACH_AUTOSTART", "")),
    )


def _bound(fields: dict[str, str]) -> dict[str, Any]:
    """Only the variables that are set: Dagster fails a run for an unset one, even on an optional field."""
    return {field: dg.EnvVar(name) for name, field in fields.items() if os.environ.get(name)}


def _autostart(text: str) -> bool | None:
    choices = {"": None, "1": True, "true": True, "0": False, "false": False}
    if text.lower() not in choices:
        raise ReachError(f"DBT_REACH_AUTOSTART is {text!r}. Give 1 or 0.")
    return choices[text.lower()]


def _database_ids(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise ReachError(f"METABASE_DATABASE_ID is {text!r}. Give a number, or several as in 2,5.") from None
