"""Random edits of each config key that dbt documents for PostgreSQL and DuckDB: sound ones, and ordinary slips."""

import random

from tests.edits.small_shop import YEAR

SLIPS = 0.4


class Editor:
    """Each method is named after a key, and gives the config to set on a node. None removes a key."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.node = None

    def edit(self, nodes, key=None):
        """Edits one key, or now and then two, and says what it did."""
        key = key or self.one(*KEYS)
        name = self.one(*(name for name, node in nodes.items() if node.kind in KEYS[key]))
        self.node = nodes[name]
        config = getattr(self, key)()
        if self.random.random() < 0.25:
            config |= getattr(self, self.one(*(other for other in KEYS if self.node.kind in KEYS[other])))()
        self.node.config = {key: value for key, value in (self.node.config | config).items() if value is not None}
        return f"{name}: {config}"

    def one(self, *choices):
        return self.random.choice(choices)

    def word(self, *choices):
        """Now and then with a letter dropped, doubled or swapped."""
        word = self.one(*choices)
        if self.random.random() > SLIPS:
            return word
        at = self.random.randrange(len(word) - 1)
        return self.one(
            word[:at] + word[at + 1 :], word[: at + 1] + word[at:], word[:at] + word[at + 1] + word[at] + word[at + 2 :]
        )

    def column(self):
        return self.word(*(name for name in self.node.columns if name.islower()))

    def columns(self):
        return list(dict.fromkeys(self.column() for _ in range(self.one(1, 1, 2))))

    def flag(self):
        return self.one(True, False)

    def statement(self):
        return self.one(
            f"{self.word('analyze', 'vacuum')} {{{{ this }}}}",
            f"create index on {{{{ this }}}} ({self.column()})",
            f"create index by_{self.random.randrange(99)} on {{{{ this }}}} ({', '.join(self.columns())})",
            f"{self.word('delete')} from {{{{ this }}}} where {self.column()} is null",
            f"update {{{{ this }}}} set {self.column()} = null where {self.column()} is null",
            f"comment on column {{{{ this }}}}.{self.column()} is 'noted'",
            f"{self.word('grant')} select on {{{{ this }}}} to {self.word('reporter')}",
            f"{{{{ {self.word('refresh_statistics')}() }}}}",
            f"{self.word('select')} 1",
        )

    def materialized(self):
        return {"materialized": self.word("table", "view", "incremental", "ephemeral", "materialized_view")}

    def enabled(self):
        return {"enabled": self.flag()}

    def alias(self):
        return {"alias": self.one("renamed", "Orders", "Customers", "Rates", "History", "a_very_long_name_" * 4)}

    def schema(self):
        return {"schema": self.one("marts", "Marts")}

    def database(self):
        return {"database": self.word("warehouse")}

    def tags(self):
        return {"tags": ["nightly"]}

    def meta(self):
        return {"meta": {"owner": "finance"}}

    def docs(self):
        return {"docs": {"show": self.flag(), "node_color": "red"}}

    def access(self):
        return {"access": self.word("public", "protected")}

    def group(self):
        return {"group": "finance"}

    def persist_docs(self):
        return {"persist_docs": {self.word("relation", "columns"): True}}

    def full_refresh(self):
        return {"full_refresh": self.flag()}

    def freshness(self):
        return {"freshness": {"build_after": {"count": 4, "period": self.word("hour", "day")}}}

    def quoting(self):
        return {"quoting": {"identifier": self.flag()}}

    def unlogged(self):
        return {"unlogged": self.flag()}

    def grants(self):
        return {"grants": {self.word("select", "insert"): [self.word("reporter")]}}

    def pre_hook(self):
        return {"pre_hook": self.one(f"{self.word('select')} 1", f"{self.word('set')} search_path = 'raw'")}

    def post_hook(self):
        return {"post_hook": self.one(self.statement(), {"sql": self.statement(), "transaction": self.flag()})}

    def sql_header(self):
        start = self.word("select", "create temp table if not exists t as select")
        return {"sql_header": f"{start} 1{self.one(';', ';', '')}"}

    def contract(self):
        columns = [{"name": name, "data_type": type} for name, type in self.node.columns.items()]
        column = self.one(*columns)
        match self.one("sound", "sound", "name", "type", "no type", "left out", "constraint"):
            case "name":
                column["name"] += "s"
            case "type":
                column["data_type"] = self.one("integer", "bigint", "text", "numeric", "date", "timestamp", "boolean")
            case "no type":
                del column["data_type"]
            case "left out":
                columns.remove(column)
            case "constraint":
                column["constraints"] = [{"type": "not_null"}]
        self.node.properties = {"columns": columns}
        return {"contract": {"enforced": True}, "on_schema_change": self.one("fail", "append_new_columns")}

    def indexes(self):
        index = {"columns": self.one(self.columns(), self.columns(), self.columns(), self.column())}
        return {"indexes": [index | self.one({}, {}, {"unique": True}, {"type": self.word("btree", "hash")})]}

    def on_configuration_change(self):
        return {"on_configuration_change": self.word("apply", "continue", "fail")}

    def on_schema_change(self):
        return {"on_schema_change": self.word("ignore", "fail", "append_new_columns", "sync_all_columns")}

    def unique_key(self):
        return {"unique_key": self.one(self.column(), self.columns(), self.columns(), None)}

    def incremental_strategy(self):
        return {"incremental_strategy": self.word("append", "merge", "delete+insert", "insert_overwrite", "microbatch")}

    def incremental_predicates(self):
        return {"incremental_predicates": [f"DBT_INTERNAL_DEST.{self.column()} is not null"]}

    def merge_update_columns(self):
        return {"merge_update_columns": self.columns()} | self.one({}, {"incremental_strategy": "merge"})

    def merge_exclude_columns(self):
        both = {"incremental_strategy": "merge", "merge_update_columns": self.columns()}
        return {"merge_exclude_columns": self.columns()} | self.one({}, {"incremental_strategy": "merge"}, both)

    def event_time(self):
        times = [name for name, type in self.node.columns.items() if type == "timestamp"]
        return {"event_time": self.one(self.word(*times), self.word(*times), self.column(), None)}

    def batch_size(self):
        return {"batch_size": self.word("month", "year")}

    def lookback(self):
        return {"lookback": self.one(0, 2)}

    def begin(self):
        return {"begin": self.one(f"{YEAR - 1}-01-01", "01/01/2020")}

    def concurrent_batches(self):
        return {"concurrent_batches": self.flag()}

    def strategy(self):
        return {"strategy": self.word("check", "timestamp"), "check_cols": self.one("all", self.columns())}

    def updated_at(self):
        return {"updated_at": self.column()}

    def check_cols(self):
        return {"check_cols": self.columns()} | self.one({}, {"strategy": "check", "updated_at": None})

    def hard_deletes(self):
        return {"hard_deletes": self.word("ignore", "invalidate", "new_record")}

    def invalidate_hard_deletes(self):
        return {"invalidate_hard_deletes": self.flag()} | self.one({}, {"hard_deletes": "invalidate"})

    def dbt_valid_to_current(self):
        return {"dbt_valid_to_current": f"{self.word('cast')}('9999-12-31' as timestamp)"}

    def snapshot_meta_column_names(self):
        name = self.one("dbt_valid_from", "dbt_valid_to", "dbt_scd_id", "dbt_updated_at", "dbt_is_deleted")
        return {"snapshot_meta_column_names": {name: self.one(name, name.removeprefix("dbt_") + "_x")}}

    def target_schema(self):
        return {"target_schema": self.one("analytics", "snapshots")}

    def column_types(self):
        types = {self.one(*self.node.columns): self.word("varchar", "integer", "bigint")}
        return {"column_types": types} | self.one({}, {"full_refresh": True})

    def quote_columns(self):
        return {"quote_columns": self.flag()}

    def delimiter(self):
        return {"delimiter": self.one(",", ";", "|")}


def _keys(kinds, names):
    return dict.fromkeys(names.split(), kinds)


KEYS = {
    **_keys(
        ("model", "snapshot", "seed"),
        "enabled alias schema database tags meta docs group persist_docs full_refresh quoting grants "
        "pre_hook post_hook",
    ),
    **_keys(("model", "snapshot"), "unique_key indexes sql_header"),
    **_keys(
        ("model",),
        "materialized access freshness unlogged contract on_configuration_change on_schema_change incremental_strategy "
        "incremental_predicates merge_update_columns merge_exclude_columns event_time batch_size lookback begin "
        "concurrent_batches",
    ),
    **_keys(
        ("snapshot",),
        "strategy updated_at check_cols hard_deletes invalidate_hard_deletes dbt_valid_to_current "
        "snapshot_meta_column_names target_schema",
    ),
    **_keys(("seed",), "column_types quote_columns delimiter"),
}
"""The kinds of node that take each key."""
