"""How a render can end without SQL. Each message is a clause about the model: "it queries the warehouse"."""

from typing import Any, NoReturn


class NotRendered(Exception):
    pass


class Declined(NotRendered):
    """dbt could render it, but needs something that is not known here."""


class Broken(NotRendered):
    """dbt will refuse it too."""


class Unknown:
    """Stands for something that dbt has and we do not. Naming it is harmless; any use of it declines."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def _decline(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise Declined(self._reason)

    __getattr__ = __getitem__ = __call__ = __iter__ = __len__ = __contains__ = _decline
    __bool__ = __str__ = __repr__ = __eq__ = __ne__ = __hash__ = _decline


class StandIn:
    """Has the commonly used part of one of dbt's objects. Asking for any other part declines."""

    _name = "object"

    def __getattr__(self, name: str) -> Any:
        # Jinja probes for these on whatever it calls.
        if name.startswith("_") or name in ("jinja_pass_arg", "unsafe_callable", "alters_data"):
            raise AttributeError(name)
        raise Declined(f"it uses {self._name}.{name}")
