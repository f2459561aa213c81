"""What measuring must know of each warehouse. An adapter that is not listed gets standard SQL and every guard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dbt_reach.measure.checksums import postgres_row_hash


@dataclass(frozen=True)
class Traits:
    """Each template takes an expression in place of `{}`."""

    as_double: str = "cast({} as double)"
    as_text: str = "cast({} as varchar)"
    """For a type that cannot be grouped, or whose equality is loose: JSON, arrays, intervals."""
    as_exact_text: str = "{}"
    """Text that equals only the same characters, whatever its collation."""
    as_flag: str = "case when {0} then 1 when not {0} then 0 end"
    as_hash: str | None = None
    """A small integer. Without it, only the columns whose total moves can be named."""
    row_hash: Callable[[Sequence[tuple[str, str]]], str] | None = None
    """Hashes columns, given with their types, where summing hashes is much cheaper than comparing rows."""
    shares_ctes: bool = False
    """Whether `as materialized` computes a CTE once. Elsewhere each reference may be a copy."""
    nests_with: bool = True


_TRAITS = {
    "postgres": Traits(
        as_double="cast({} as double precision)",
        as_text='cast({} as text) collate "C"',
        as_exact_text='cast({} as text) collate "C"',
        as_hash="hashtext(cast({} as text))",
        row_hash=postgres_row_hash,
        shares_ctes=True,
    ),
    "duckdb": Traits(as_exact_text="encode({})", as_hash="cast(hash({}) % 2147483647 as bigint)", shares_ctes=True),
    "clickhouse": Traits(
        as_double="toFloat64({})", as_text="toString({})", as_hash="toInt64(cityHash64(toString({})) % 2147483647)"
    ),
    "bigquery": Traits(as_double="cast({} as float64)", as_text="to_json_string({})", as_exact_text="collate({}, '')"),
    "snowflake": Traits(as_exact_text="collate({}, '')"),
    "redshift": Traits(as_double="cast({} as double precision)", as_text="cast({} as varchar(65535))"),
    "databricks": Traits(as_text="cast({} as string)", as_exact_text="cast({} as binary)"),
    "spark": Traits(as_text="cast({} as string)"),
    "trino": Traits(as_text="json_format(cast({} as json))"),
    "sqlserver": Traits(
        as_double="cast({} as float)",
        as_text="cast(cast({} as nvarchar(max)) as varbinary(max))",
        as_exact_text="cast({} as varbinary(max))",
        as_flag="cast({} as int)",
        nests_with=False,
    ),
    "mysql": Traits(as_text="cast({} as binary)", as_exact_text="cast({} as binary)"),
}
_ALIKE = {
    "alloydb": "postgres",
    "timescaledb": "postgres",
    "athena": "trino",
    "fabric": "sqlserver",
    "synapse": "sqlserver",
    "mariadb": "mysql",
    "singlestore": "mysql",
    "tidb": "mysql",
}


def family_of(adapter: str) -> str:
    return _ALIKE.get(adapter, adapter)


def traits_of(adapter: str) -> Traits:
    return _TRAITS.get(family_of(adapter), Traits())
