"""A stand-in Metabase that takes writes, on a DuckDB warehouse.

It runs native SQL. A query-builder card is not run: each column that it names is looked up, as Metabase would.
"""

import copy
import json
import re
from urllib.parse import parse_qs, urlsplit

import duckdb
import httpx

from tests.fake_metabase import Api, FakeMetabase, Handler, Refusal

ROUTES = {"card": "cards", "dashboard": "dashboards", "native-query-snippet": "snippets"}
ROUTES |= {"segment": "segments", "field": "fields"}
TAG = re.compile(r"\{\{\s*(.+?)\s*\}\}")


class Broken(Exception):
    pass


class Live(Api):
    def __init__(self, contents, warehouse):
        super().__init__(copy.deepcopy(contents))
        self.warehouse = warehouse
        self.writes = []
        self.before_write = self.after_write = lambda path, sent: None

    def transport(self):
        def answer(request):
            status, reply = self.answer(request.method, str(request.url), request.content)
            return httpx.Response(status, json=reply)

        return httpx.MockTransport(answer)

    def server(self):
        class Writing(Handler):
            def answer(handler, body):
                return self.answer(handler.command, handler.path, body)

        server = FakeMetabase({kind: [] for kind in self.objects})
        server.RequestHandlerClass = Writing
        return server

    def answer(self, method, url, body):
        path, query = urlsplit(url)[2:4]
        try:
            if method == "PUT":
                return 200, self.put(path, json.loads(body))
            if path.endswith("/sync_schema"):
                return 200, self.sync()
            if path == "/api/dataset":
                error = self.why_broken(json.loads(body))
                return 202, {"status": "failed", "error": error} if error else {"status": "completed"}
            return 200, self.get(path, parse_qs(query))
        except Refusal as refusal:
            return refusal.args

    def put(self, path, sent):
        _, _, route, id = path.split("/")
        self.before_write(path, sent)
        for tile in sent.get("dashcards", ()):
            tile["series"] = [card["id"] for card in tile["series"]]
        if route == "segment" and not sent.pop("revision_message", None):
            raise Refusal(400, "A revision message is required.")
        self.find(ROUTES[route], int(id)).update(sent)
        self.writes.append(f"{route} {id}")
        self.after_write(path, sent)
        return {}

    def content(self):
        """All that people have made."""
        return copy.deepcopy({kind: self.objects[kind] for kind in ("cards", "dashboards", "snippets", "segments")})

    def metadata(self, database_id, query):
        reply = super().metadata(database_id, query)
        return reply | {"tables": [table for table in reply["tables"] if table.get("active", True)]}

    def sync(self):
        """A new name is a new field or table. One that is gone goes inactive, and stops being a key's target."""
        tables, fields = self.objects["tables"], self.objects["fields"]
        found = self._rows(
            "select schema_name, table_name, column_name, data_type from duckdb_columns() where not internal"
        )
        for schema, name, column, type in found:
            table = next((t for t in tables.values() if (t["schema"], t["name"]) == (schema, name)), None)
            if table is None:
                table = {"id": max(tables, default=0) + 1, "db_id": 2, "schema": schema, "name": name, "fields": []}
                tables[table["id"]] = table
            if all(field["name"] != column for field in table["fields"]):
                field = {
                    "id": max(fields, default=0) + 1,
                    "table_id": table["id"],
                    "name": column,
                    "database_type": type,
                }
                table["fields"].append(fields.setdefault(field["id"], field))
        for table in tables.values():
            present = [
                column for schema, name, column, _ in found if (schema, name) == (table["schema"], table["name"])
            ]
            table["active"] = bool(present)
            for field in table["fields"]:
                field["active"] = field["name"] in present
        for field in fields.values():
            if (target := field.get("fk_target_field_id")) and not fields[target]["active"]:
                field |= {"fk_target_field_id": None, "semantic_type": None}
        return {"status": "ok"}

    def broken(self):
        """Each card and dashboard filter that would fail now."""
        found = {f"card {id}": self.why_broken(card["dataset_query"]) for id, card in self.objects["cards"].items()}
        for id, board in self.objects["dashboards"].items():
            for mapping in (mapping for tile in board["dashcards"] for mapping in tile.get("parameter_mappings", ())):
                query = self.objects["cards"][mapping["card_id"]]["dataset_query"]
                if query["type"] == "query":
                    filtered = query | {"query": query["query"] | {"filter": mapping["target"]}}
                    found[f"dashboard {id}"] = found.get(f"dashboard {id}") or self.why_broken(filtered)
        return {name: error for name, error in found.items() if error}

    def rows_of(self, card_id):
        return sorted(self._rows(self._sql(self.objects["cards"][card_id]["dataset_query"])), key=repr)

    def why_broken(self, query):
        try:
            self._columns(query)
        except Broken as error:
            return str(error)
        return None

    def _columns(self, query):
        """The name of each column that it returns."""
        if query["type"] == "query":
            return self._stage(query["query"])
        return [row[0] for row in self._rows(f"describe {self._sql(query)}")]

    def _stage(self, stage):
        available = self._source(stage)
        for join in stage.get("joins", ()):
            available += [f"{join['alias']}__{name}" for name in self._source(join)]
        self._check([value for key, value in stage.items() if key != "source-query"], available, stage)
        shown = stage.get("breakout") or stage.get("fields")
        if not (shown or stage.get("aggregation")) and (table := self.objects["tables"].get(stage.get("source-table"))):
            self._check([["field", f["id"], None] for f in table["fields"] if f.get("active", True)], available, stage)
        names = [key if isinstance(key, str) else self._field(key)["name"] for _, key, _ in shown or ()]
        return names + [clause[0] for clause in stage.get("aggregation", ())] or available

    def _source(self, stage):
        if "source-query" in stage:
            return self._stage(stage["source-query"])
        if isinstance(source := stage["source-table"], str):
            card = self.objects["cards"][int(source.removeprefix("card__"))]
            columns = self._columns(card["dataset_query"])
            if card["dataset_query"]["type"] == "native":
                self._check(
                    [["field", saved["name"], None] for saved in card.get("result_metadata", ())], columns, stage
                )
            return columns
        table = self.objects["tables"][source]
        return [row[0] for row in self._rows(f"describe {table['schema']}.{table['name']}")]

    def _check(self, value, available, stage):
        match value:
            case ["segment", id]:
                self._check(self.objects["segments"][id]["definition"], available, stage)
            case ["field", key, options]:
                options = options or {}
                name = key if isinstance(key, str) else self._field(key)["name"]
                if via := options.get("source-field"):
                    self._field(self._field(via).get("fk_target_field_id"))
                elif "__".join(filter(None, [options.get("join-alias"), name])) not in available:
                    raise Broken(f"no column {name}")
            case list() | dict():
                for part in value.values() if isinstance(value, dict) else value:
                    self._check(part, available, stage)

    def _field(self, id):
        if id not in self.objects["fields"]:
            raise Broken(f"no field {id}")
        field = self.objects["fields"][id]
        table = self.objects["tables"][field["table_id"]]
        self._rows(f"select {field['name']} from {table['schema']}.{table['name']} limit 0")
        return field

    def _sql(self, query):
        if query["type"] == "query":
            return f"select {', '.join(f'null as {name}' for name in self._columns(query))}"
        tags = query["native"]["template-tags"]

        def value(found):
            name, tag = found[1], tags.get(found[1], {})
            if name.startswith("#"):
                return f"({self._sql(self.objects['cards'][int(name[1:])]['dataset_query'])})"
            if name.startswith("snippet"):
                return TAG.sub(value, self.objects["snippets"][tag["snippet-id"]]["content"])
            if tag.get("type") == "dimension":
                field = self._field(tag["dimension"][1])
                table = self.objects["tables"][field["table_id"]]
                return f"{tag.get('alias') or table['name'] + '.' + field['name']} is not null"
            if "default" not in tag:
                raise Broken(f"{name} needs a value")
            return str(tag["default"])

        def block(found):
            try:
                return TAG.sub(value, found[1])
            except Broken as error:
                if "needs a value" in str(error):
                    return ""
                raise

        return TAG.sub(value, re.sub(r"\[\[(.*?)\]\]", block, query["native"]["query"]))

    def _rows(self, sql):
        try:
            with self.warehouse.cursor() as cursor:
                return cursor.execute(sql).fetchall()
        except duckdb.Error as error:
            raise Broken(str(error).splitlines()[0]) from None
