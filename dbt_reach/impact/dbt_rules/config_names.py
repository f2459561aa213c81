"""The names in a node's config: of its table, of its database, and of those whom it grants access."""

import re

from dbt_reach.dbt.artifacts import as_mapping
from dbt_reach.edits.access import grantees
from dbt_reach.impact.dbt_rules.lookups import did_you_mean, misspelling_of
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling, stays_in_place


def table_name(rebuild: Rebuild, ruling: Ruling) -> None:
    old, new, adapter, edits = rebuild.old, rebuild.new, rebuild.adapter, rebuild.edits
    location = edits.placement.production.get(new.unique_id)
    if location is None or (old and old.alias == new.alias and stays_in_place(edits, old, new)):
        return
    if adapter.longest_name and len(location[-1]) > adapter.longest_name:
        message = f"its table's name is longer than {adapter.longest_name} characters"
        ruling.fail(message, "Give it a shorter name or alias.")
    for id in edits.base.find(location) if adapter.refuses_near_names else ():
        existing = edits.base.nodes[id].alias
        if existing and new.alias and existing != new.alias and existing.lower() == new.alias.lower():
            message = f"its name {new.alias} differs only in case from the existing {existing}, which dbt refuses"
            ruling.fail(message, f"Name it {existing}, or something else altogether.")


def database(rebuild: Rebuild, ruling: Ruling) -> None:
    edits, name = rebuild.edits, rebuild.config.get("database")
    if not name or not rebuild.is_edited("database") or rebuild.new.unique_id not in edits.head.locations:
        return
    of_target = (node for node in edits.head.relations.values() if not node.config.get("database"))
    known = {node.database.lower() for node in (*edits.base.relations.values(), *of_target) if node.database}
    if name.lower() in known:
        return
    if meant := misspelling_of(name.lower(), known):
        ruling.fail(f"its database {name} is a slip for {meant}", "Correct its `database`.")
    elif rebuild.adapter.has_one_database:
        ruling.fail(f"it is built in the database {name}, and a run can use only one", "Remove its `database`.")
    else:
        ruling.warnings.append(f"Production uses no database {name} yet, and the run fails if it does not exist.")


def grants(rebuild: Rebuild, ruling: Ruling) -> None:
    edits, old, new, adapter = rebuild.edits, rebuild.old, rebuild.new, rebuild.adapter
    if rebuild.edit is None or not adapter.has_grants or rebuild.config.get("materialized") == "ephemeral":
        return
    for name, names in as_mapping(rebuild.config.get("grants")).items():
        is_new = names and name not in as_mapping(rebuild.old_config.get("grants"))
        if is_new and adapter.privileges and re.split(r"\W", name.lower())[0] not in adapter.privileges:
            fix = f"{did_you_mean(name, adapter.privileges)}Correct its `grants`."
            ruling.fail(f"it grants {name}, which is no privilege", fix)
    for name in sorted(grantees(edits.head, [new]) - grantees(edits.base, [old] if old else [])):
        if meant := misspelling_of(name, grantees(edits.base, edits.base.manifest.nodes.values())):
            ruling.fail(f"it is granted to {name}, a slip for {meant}", "Correct the name.")
