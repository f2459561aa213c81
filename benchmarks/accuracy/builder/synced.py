"""The tables and fields that Metabase would sync, and the short notation that refers to them."""

from __future__ import annotations

import re
from typing import Any

Json = dict[str, Any]
DATABASE_ID = 2
STAMPS = {"created_at": "2025-01-01T00:00:00Z", "updated_at": "2025-01-01T00:00:00Z"}
FIELD = re.compile(r"\$(?P<field>\w+\.\w+)(?:@(?P<alias>\w+))?(?:<(?P<via>\w+\.\w+))?(?:~(?P<unit>\w+))?")
BASE_TYPES = {
    "INTEGER": "Integer", "BIGINT": "BigInteger", "HUGEINT": "BigInteger", "DECIMAL": "Decimal", "DOUBLE": "Float",
    "VARCHAR": "Text", "BOOLEAN": "Boolean", "DATE": "Date", "TIMESTAMP": "DateTime",
    # PostgreSQL's names, and then psycopg2's
    "NUMERIC": "Decimal", "TEXT": "Text", "CHARACTER": "Text",
    "LONGINTEGER": "BigInteger", "FLOAT": "Float", "STRING": "Text", "DATETIME": "DateTime",
}  # fmt: skip


def base_type(database_type: str) -> str:
    return "type/" + BASE_TYPES.get(re.split(r"[( ]", database_type.upper())[0], "*")


def title(name: str) -> str:
    return name.replace("_", " ").title()


class Synced:
    def __init__(self, catalog: Json, foreign_keys: dict[str, str]) -> None:
        self.tables: dict[str, Json] = {}
        self.fields: dict[str, Json] = {}
        for _, relation in sorted((catalog["nodes"] | catalog["sources"]).items()):
            self._add(relation)
        for source, target in foreign_keys.items():
            self.fields[target]["semantic_type"] = "type/PK"
            self.fields[source].update(semantic_type="type/FK", fk_target_field_id=self.fields[target]["id"])

    def _add(self, relation: Json) -> None:
        name, table_id = relation["metadata"]["name"], 10 + len(self.tables)
        if name in self.tables:
            raise ValueError(f"the notation needs unique table names: {name}")
        fields = []
        for position, column in enumerate(sorted(relation["columns"].values(), key=lambda c: c["index"])):
            kind = base_type(column["type"])
            field = {
                "id": 100 + len(self.fields), "table_id": table_id, "name": column["name"],
                "display_name": title(column["name"]), "description": None, "database_type": column["type"],
                "base_type": kind, "effective_type": kind, "semantic_type": None, "fk_target_field_id": None,
                "position": position, "database_position": position, "active": True, "visibility_type": "normal",
                "parent_id": None, "nfc_path": None, **STAMPS,
            }  # fmt: skip
            self.fields[f"{name}.{column['name']}"] = field
            fields.append(field)
        self.tables[name] = {
            "id": table_id, "db_id": DATABASE_ID, "schema": relation["metadata"]["schema"], "name": name,
            "display_name": title(name), "description": None, "active": True, "visibility_type": None,
            "entity_type": "entity/GenericTable", "fields": fields, **STAMPS,
        }  # fmt: skip

    def resolve(self, value: Any) -> Any:
        """Turn the short notation into legacy MBQL."""
        if isinstance(value, dict):
            return {key: self.resolve(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.resolve(item) for item in value]
        if not isinstance(value, str):
            return value
        if value.startswith("$$"):
            return self.tables[value[2:]]["id"]
        if match := re.fullmatch(r"\^(\w+)/(\w+)(?:@(\w+))?", value):
            return [
                "field",
                match[1],
                {"base-type": f"type/{match[2]}"} | ({"join-alias": match[3]} if match[3] else {}),
            ]
        if match := FIELD.fullmatch(value):
            field = self.fields[match["field"]]
            options = {
                "base-type": field["base_type"],
                "join-alias": match["alias"],
                "source-field": match["via"] and self.fields[match["via"]]["id"],
                "temporal-unit": match["unit"],
            }
            return ["field", field["id"], {key: item for key, item in options.items() if item}]
        return value
