"""The part of dbt's context that knows nothing of a project: `modules`, `exceptions`, `tojson` and the like."""

import datetime
import hashlib
import itertools
import json
import re
import zoneinfo
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NoReturn

from dbt_reach.jinja.outcomes import Broken, StandIn, Unknown
from dbt_reach.jinja.sandbox import JINJA_GLOBALS

_MOST_ITEMS = 1_000_000
_QUERIES = "run_query statement load_result store_result store_raw_result load_agate_table submit_python_job".split()
_NOT_KNOWN = (
    "column compiled_code context_macro_stack dbt_metadata_envs debug defer_relation invocation_args_dict "
    "metric post_hooks pre_hooks selected_resources sql sql_now thread_id try_or_compiler_error validation write"
).split()
_FROM_RE = (
    "match fullmatch search sub subn split findall finditer compile escape "
    "A I M S X U ASCII IGNORECASE MULTILINE DOTALL VERBOSE UNICODE"
).split()
_FROM_ITERTOOLS = (
    "accumulate chain compress islice zip_longest product permutations combinations combinations_with_replacement"
).split()
QUERIES_THE_WAREHOUSE = "it queries the warehouse"


class Return(Exception):
    """How `return(...)` leaves a macro."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Parts(StandIn):
    def __init__(self, name: str, /, **parts: Any) -> None:
        vars(self).update(parts, _name=name)


@lru_cache(maxsize=8)
def library(now: datetime.datetime) -> dict[str, Any]:
    """The clock stands at `now`, so that both sides of a comparison read the same time."""
    unknown = {name: Unknown(f"it uses {name}") for name in _NOT_KNOWN}
    queries = dict.fromkeys(_QUERIES, Unknown(QUERIES_THE_WAREHOUSE))
    functions = {
        "return": _return,
        "log": _silent,
        "print": _silent,
        "tojson": _to_json,
        "fromjson": _from_json,
        "toyaml": _to_yaml,
        "fromyaml": _from_yaml,
        "set": _or_default(set),
        "set_strict": set,
        "zip": _or_default(zip),
        "zip_strict": zip,
        "local_md5": lambda value: hashlib.md5(value.encode(), usedforsecurity=False).hexdigest(),
        "exceptions": Parts("exceptions", raise_compiler_error=_refuse, raise_not_implemented=_refuse, warn=_silent),
        "modules": _modules(now),
        "run_started_at": now,
    }
    return JINJA_GLOBALS | unknown | queries | functions


def _return(value: Any) -> NoReturn:
    raise Return(value)


def _silent(*arguments: Any, **keywords: Any) -> str:
    return ""


def _refuse(msg: object, node: object = None) -> NoReturn:
    raise Broken(f"its Jinja raises an error ({' '.join(str(msg).split())[:200]})")


def _to_json(value: Any, default: Any = None, sort_keys: bool = False) -> str:
    return json.dumps(value, sort_keys=sort_keys)


def _from_json(string: str, default: Any = None) -> Any:
    try:
        return json.loads(string)
    except ValueError:
        return default


def _to_yaml(value: Any, default: Any = None, sort_keys: bool = False) -> str:
    import yaml

    return yaml.safe_dump(value, sort_keys=sort_keys)


def _from_yaml(value: str, default: Any = None) -> Any:
    import yaml

    try:
        return yaml.safe_load(str(value))
    except yaml.YAMLError:
        return default


def _or_default(make: Callable[..., Any]) -> Callable[..., Any]:
    def attempt(*arguments: Any, default: Any = None) -> Any:
        try:
            return make(*arguments)
        except TypeError:
            return default

    return attempt


def _modules(now: datetime.datetime) -> Parts:
    class Moment(datetime.datetime):
        @classmethod
        def now(cls, tz: datetime.tzinfo | None = None) -> Any:
            return now.astimezone(tz) if tz else now.replace(tzinfo=None)

        utcnow = today = now

    class Day(datetime.date):
        @classmethod
        def today(cls) -> Any:
            return now.date()

    dates = Parts("modules.datetime", datetime=Moment, date=Day, time=datetime.time, timedelta=datetime.timedelta)
    return Parts(
        "modules",
        datetime=dates,
        pytz=Parts("modules.pytz", timezone=lambda name: zoneinfo.ZoneInfo(name), utc=datetime.UTC, UTC=datetime.UTC),
        re=Parts("modules.re", **{name: getattr(re, name) for name in _FROM_RE}),
        itertools=Parts("modules.itertools", **{name: _bounded(getattr(itertools, name)) for name in _FROM_ITERTOOLS}),
    )


def _bounded(make: Callable[..., Iterable[Any]]) -> Callable[..., Iterator[Any]]:
    """A filter such as `list` would drain the iterator where the sandbox cannot stop it."""

    def items(*arguments: Any, **keywords: Any) -> Iterator[Any]:
        for number, item in enumerate(make(*arguments, **keywords)):
            if number == _MOST_ITEMS:
                raise OverflowError("too many items")
            yield item

    return items
