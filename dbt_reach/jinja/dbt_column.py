"""A stand-in for dbt's `Column`."""

import re

from dbt_reach.jinja.dbt_relation import quote_mark
from dbt_reach.jinja.outcomes import Declined, StandIn

_SIZES = re.compile(r"([^(]+)\((\d+)(?:,\s*(\d+))?\)")
_STRINGS = ("text", "character varying", "character", "varchar", "string")
_DECIMALS = ("numeric", "decimal", "number")
_FLOATS = ("real", "float", "float4", "float8", "float64", "double", "double precision")
_INTEGERS = ("tinyint", "smallint", "int", "integer", "bigint", "hugeint", "int2", "int4", "int8", "int64")
_DEFAULT_STRING_SIZES = {"duckdb": 256, "snowflake": 16777216}
"""The adapters that write every string type as `character varying(size)`."""


class Column(StandIn):
    """Its type is the catalog's, which an adapter may spell in another way."""

    _name = "Column"

    def __init__(self, name: str, type: str | None, adapter: str) -> None:
        self.name = self.column = name
        self.quoted = f"{quote_mark(adapter)}{name}{quote_mark(adapter)}"
        self._type, self._adapter = type, adapter

    @property
    def _listed_type(self) -> str:
        if self._type is None:
            raise Declined(f"it asks for the type of column {self.name}, which is not known")
        return self._type

    @property
    def data_type(self) -> str:
        if self._adapter in _DEFAULT_STRING_SIZES and self.is_string():
            return f"character varying({self.string_size()})"
        return self._listed_type

    expanded_data_type = data_type

    @property
    def dtype(self) -> str:
        sized = _SIZES.fullmatch(self._listed_type)
        return sized[1] if sized else self._listed_type

    @property
    def char_size(self) -> int | None:
        return self._size(2) if self.is_string() else None

    @property
    def numeric_precision(self) -> int | None:
        return self._size(2) if self.is_numeric() else None

    @property
    def numeric_scale(self) -> int | None:
        return self._size(3) if self.is_numeric() else None

    def _size(self, group: int) -> int | None:
        sized = _SIZES.fullmatch(self._listed_type)
        return int(sized[group]) if sized and sized[group] else None

    def is_string(self) -> bool:
        return self.dtype.lower() in _STRINGS

    def is_numeric(self) -> bool:
        return self.dtype.lower() in _DECIMALS

    def is_float(self) -> bool:
        return self.dtype.lower() in _FLOATS

    def is_integer(self) -> bool:
        return self.dtype.lower() in _INTEGERS

    def is_number(self) -> bool:
        return self.is_integer() or self.is_numeric() or self.is_float()

    def string_size(self) -> int:
        return self.char_size or _DEFAULT_STRING_SIZES.get(self._adapter, 256)


class ColumnClass(StandIn):
    """`api.Column`, which dbt's `type_string()` and its like ask for a type's name."""

    _name = "api.Column"
    _LABELS = {
        "bigquery": {"text": "STRING", "float": "FLOAT64", "integer": "INT64"},
        "spark": {"text": "string"},
        "databricks": {"long": "BIGINT"},
        "trino": {"string": "VARCHAR", "float": "DOUBLE"},
        "athena": {"string": "VARCHAR"},
        "clickhouse": {"string": "String", "timestamp": "DateTime", "float": "Float32", "integer": "Int32"},
        "sqlserver": {"string": "VARCHAR(8000)", "timestamp": "DATETIME2(6)", "integer": "INT", "boolean": "BIT"},
    }

    def __init__(self, adapter: str) -> None:
        self._labels = self._LABELS.get(adapter, {"string": "TEXT"})
        self._adapter = adapter

    def __call__(self, column: str, dtype: str) -> Column:
        return Column(column, dtype, self._adapter)

    def create(self, name: str, label_or_dtype: str) -> Column:
        return self(name, self.translate_type(label_or_dtype))

    def translate_type(self, dtype: str) -> str:
        return self._labels.get(dtype.lower(), dtype)

    def string_type(self, size: int) -> str:
        return f"character varying({size})"

    def numeric_type(self, dtype: str, precision: int | None, scale: int | None) -> str:
        return dtype if precision is None or scale is None else f"{dtype}({precision},{scale})"
