"""Invent a Metabase instance on top of a project, in the format that tests/fake_metabase.py serves."""

from dataclasses import dataclass
from itertools import count
from random import Random
from typing import Any

from benchmarks.speed.workload.artifacts import DATABASE, TYPES
from benchmarks.speed.workload.project import Node, Project, leaf_target
from benchmarks.speed.workload.queries import Column

Json = dict[str, Any]
DATABASE_ID = 2
BASE_TYPES = {
    "int": "type/Integer",
    "num": "type/Decimal",
    "text": "type/Text",
    "time": "type/DateTime",
    "bool": "type/Boolean",
}
STAMPS = {"created_at": "2025-01-01T00:00:00Z", "updated_at": "2025-01-01T00:00:00Z"}
CONTENT = {"description": None, "archived": False, "creator_id": 1, **STAMPS}
COLLECTIONS = ["Executive", "Sales", "Growth", "Finance", "Operations"]
POPULARITY = {"staging": 0.2, "intermediate": 0.2, "marts": 4, "reports": 4}
SHAPES = {
    "native": 28,
    "native_join": 8,
    "native_rows": 5,
    "builder": 34,
    "builder_join": 5,
    "on_card": 12,
    "native_on_card": 8,
}


@dataclass(frozen=True)
class Card:
    id: int
    query: Json
    model: Node  # the table that it starts from
    outputs: list[Column]
    reads: frozenset[tuple[str, str]]  # (unique_id, column), including what the card below it reads
    source: int | None = None


class Instance:
    def __init__(self, project: Project, seed: int) -> None:
        self.project, self.rng = project, Random(seed)
        self.table_ids = {node.name: i for i, node in enumerate(project.models, 1)}
        ids = count(1)
        self.field_ids = {(node.name, c.name): next(ids) for node in project.models for c in node.columns}
        self.cards: list[Card] = []
        self.reusable: list[Card] = []  # cards that return plain rows, which other cards are built on
        total = round(len(project.models) * 2.5)
        self.plant(*leaf_target(project))
        weights = [POPULARITY[model.folder] for model in project.models]
        for model in self.rng.choices(project.models, weights, k=total - len(self.cards)):
            shape = self.rng.choices(list(SHAPES), list(SHAPES.values()))[0]
            if shape.endswith("on_card"):
                below = self.rng.choice(self.reusable)
                getattr(self, shape)(below, self.rng.sample(below.outputs, 3))
            else:
                getattr(self, shape)(model, self.rng.sample(model.columns, 3))
        self.boards = [self.rng.sample(self.cards, self.rng.randint(3, 13)) for _ in range(total // 8)]
        for board, card in zip(self.boards, self.cards[:12:2], strict=False):
            if card not in board:
                board.append(card)

    def plant(self, model: Node, dropped: Column) -> None:
        """Every shape of card on the leaf model twice: reading the dropped column, then not reading it."""
        for columns in ([dropped, *model.columns[:2]], model.columns[:3]):
            for make in (self.native, self.native_join, self.builder, self.builder_join):
                make(model, columns)
            self.native_rows(model, columns)
            below = self.cards[-1]
            self.on_card(below, columns)
            self.native_on_card(below, columns)

    def add(
        self, query: Json, model: Node, outputs: list[Column], *reads: tuple[Node, Column], below: Card | None = None
    ) -> None:
        kind = "native" if "template-tags" in query else "query"
        named = frozenset((node.unique_id, column.name) for node, column in reads)
        dataset_query = {"database": DATABASE_ID, "type": kind, kind: query}
        self.cards.append(
            Card(
                len(self.cards) + 1, dataset_query, model, outputs, below.reads if below else named, below and below.id
            )
        )

    def relation(self, model: Node) -> str:
        return f"{self.project.schema(model)}.{model.name}"

    def field(self, model: Node, column: Column, **options: str) -> list[Any]:
        return ["field", self.field_ids[model.name, column.name], {"base-type": BASE_TYPES[column.kind], **options}]

    def native(self, model: Node, columns: list[Column]) -> None:
        by, counted, tested = columns
        key = model.columns[0]
        sql = (
            f"with recent as (\n    select {by.name}, {counted.name}\n    from {self.relation(model)}\n"
            f"    where {tested.name} is not null [[and {key.name} >= {{{{first}}}}]]\n)\n"
            f"select {by.name}, count(distinct {counted.name}) as total, count(*) as "
            "n\nfrom recent\ngroup by 1\norder by 2 desc"
        )
        tags = {"first": {"id": f"tag-{len(self.cards)}", "name": "first", "display-name": "First", "type": "number"}}
        outputs = [by, Column("total", "int"), Column("n", "int")]
        self.add({"query": sql, "template-tags": tags}, model, outputs, *((model, c) for c in (*columns, key)))

    def native_join(self, model: Node, columns: list[Column]) -> None:
        by, counted, tested = columns
        other = self.rng.choice(self.project.models)
        left, right, shown = model.columns[0], other.columns[0], other.columns[1]
        sql = (
            f"select a.{by.name}, count(a.{counted.name}) as total, "
            f"count(b.{shown.name}) as n\nfrom {self.relation(model)} a\n"
            f"left join {self.relation(other)} b on a.{left.name} = "
            f"b.{right.name}\nwhere a.{tested.name} is not null\ngroup by 1"
        )
        reads = [(model, c) for c in (*columns, left)] + [(other, right), (other, shown)]
        self.add({"query": sql, "template-tags": {}}, model, [by, Column("total", "int"), Column("n", "int")], *reads)

    def native_rows(self, model: Node, columns: list[Column]) -> None:
        sql = f"select {', '.join(c.name for c in columns)}\nfrom {self.relation(model)}"
        self.add({"query": sql, "template-tags": {}}, model, columns, *((model, c) for c in columns))
        self.reusable.append(self.cards[-1])

    def builder(self, model: Node, columns: list[Column]) -> None:
        query = {"source-table": self.table_ids[model.name], **summarise([self.field(model, c) for c in columns])}
        self.add(query, model, [columns[0], Column("count", "int")], *((model, c) for c in columns))

    def builder_join(self, model: Node, columns: list[Column]) -> None:
        other = self.rng.choice(self.project.models)
        left, right = model.columns[0], other.columns[0]
        condition = ["=", self.field(model, left), self.field(other, right, **{"join-alias": "Other"})]
        join = {"alias": "Other", "source-table": self.table_ids[other.name], "fields": "none", "condition": condition}
        query = {
            "source-table": self.table_ids[model.name],
            "joins": [join],
            **summarise([self.field(model, c) for c in columns]),
        }
        self.add(
            query, model, [columns[0], Column("count", "int")], *((model, c) for c in (*columns, left)), (other, right)
        )

    def on_card(self, below: Card, columns: list[Column]) -> None:
        query = {"source-table": f"card__{below.id}", **summarise([by_name(c) for c in columns])}
        self.add(query, below.model, [columns[0], Column("count", "int")], below=below)

    def native_on_card(self, below: Card, columns: list[Column]) -> None:
        tag = f"#{below.id}-card-{below.id}"
        by, counted, tested = (c.name for c in columns)
        sql = (
            f"select {by}, count({counted}) as total\nfrom {{{{{tag}}}}} as saved\nwhere "
            f"{tested} is not null\ngroup by 1"
        )
        tags = {
            tag: {"id": f"tag-{len(self.cards)}", "name": tag, "display-name": tag, "type": "card", "card-id": below.id}
        }
        self.add({"query": sql, "template-tags": tags}, below.model, [columns[0], Column("total", "int")], below=below)

    def broken_by(self, model: Node, dropped: Column) -> Json:
        cards = {card.id for card in self.cards if (model.unique_id, dropped.name) in card.reads}
        boards = [i for i, board in enumerate(self.boards, 1) if any(card.id in cards for card in board)]
        return {"cards_broken": sorted(cards), "dashboards_broken": boards}

    def table_json(self, model: Node) -> Json:
        stored, table_id = self.project.stored, self.table_ids[model.name]
        fields = [
            describe(c)
            | {
                "id": self.field_ids[model.name, c.name],
                "table_id": table_id,
                "name": stored(c.name),
                "description": None,
                "database_type": TYPES[self.project.dialect][c.kind],
                "semantic_type": None,
                "fk_target_field_id": None,
                "position": i,
                "database_position": i,
                "active": True,
                "visibility_type": "normal",
                "parent_id": None,
                "nfc_path": None,
                **STAMPS,
            }
            for i, c in enumerate(model.columns)
        ]
        return {
            "id": table_id,
            "db_id": DATABASE_ID,
            "schema": stored(self.project.schema(model)),
            "name": stored(model.name),
            "display_name": model.name,
            "description": None,
            "active": True,
            "visibility_type": None,
            "fields": fields,
            **STAMPS,
        }

    def card_json(self, card: Card) -> Json:
        built = card.query["type"] == "query"
        stored = self.project.stored
        return {
            "id": card.id,
            "name": f"Card {card.id}",
            "type": "question",
            "display": "table",
            "database_id": DATABASE_ID,
            "table_id": self.table_ids[card.model.name] if built and not card.source else None,
            "source_card_id": card.source if built else None,
            "query_type": card.query["type"],
            "collection_id": collection_of(card.id),
            "dashboard_id": None,
            "dataset_query": card.query,
            "result_metadata": [describe(c) | {"name": stored(c.name), "field_ref": by_name(c)} for c in card.outputs],
            "parameters": [],
            "parameter_mappings": [],
            "visualization_settings": {},
            "view_count": card.id % 97,
            **CONTENT,
        }

    def document(self) -> Json:
        database = {
            "id": DATABASE_ID,
            "name": "Warehouse",
            "engine": self.project.dialect,
            "details": {"dbname": DATABASE},
        }
        return {
            "databases": [database | STAMPS],
            "tables": [self.table_json(model) for model in self.project.models],
            "collections": [
                {
                    "id": i,
                    "name": name,
                    "slug": name.lower(),
                    "location": "/",
                    "personal_owner_id": None,
                    "archived": False,
                }
                for i, name in enumerate(COLLECTIONS, 2)
            ],
            "snippets": [],
            "segments": [],
            "cards": [self.card_json(card) for card in self.cards],
            "dashboards": [dashboard_json(i, board) for i, board in enumerate(self.boards, 1)],
        }


def summarise(fields: list[list[Any]]) -> Json:
    by, counted, tested = fields
    return {"breakout": [by], "aggregation": [["distinct", counted]], "filter": ["not-null", tested]}


def by_name(column: Column) -> list[Any]:
    return ["field", column.name, {"base-type": BASE_TYPES[column.kind]}]


def describe(column: Column) -> Json:
    kind = BASE_TYPES[column.kind]
    return {"display_name": column.name.replace("_", " ").title(), "base_type": kind, "effective_type": kind}


def collection_of(item_id: int) -> int:
    return 2 + item_id % len(COLLECTIONS)


def dashboard_json(board_id: int, cards: list[Card]) -> Json:
    tiles = [
        {
            "id": board_id * 100 + i,
            "dashboard_id": board_id,
            "card_id": card.id,
            "series": [],
            "parameter_mappings": [],
            "visualization_settings": {},
            "dashboard_tab_id": None,
            "action_id": None,
            "row": i * 6,
            "col": 0,
            "size_x": 12,
            "size_y": 6,
            **STAMPS,
        }
        for i, card in enumerate(cards)
    ]
    return {
        "id": board_id,
        "name": f"Dashboard {board_id}",
        "collection_id": collection_of(board_id),
        "tabs": [],
        "parameters": [],
        "dashcards": tiles,
        "view_count": board_id % 89,
        **CONTENT,
    }
