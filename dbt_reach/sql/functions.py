"""Which functions a warehouse has, and which of them an unknown name was meant to be.

`builtins/` has a list for each warehouse. In it, `round/1-2` takes one or two arguments, `st_*` is any name that
starts so, `+if` is an ending that any name may take, and `-nvl` is known to sqlglot and not to this warehouse.
"""

import re
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache
from importlib.resources import files

from dbt_reach.core.dialects import DIALECTS, Dialect
from dbt_reach.core.spelling import is_one_slip
from dbt_reach.sql.grammar import grammar
from dbt_reach.sql.keywords import EVERYDAY_FUNCTIONS, SAME_PURPOSE

_SHORTEST_RARE_TARGET = 6
"""Short names lie close together (`lead`, `least`), so only an everyday one is taken for what was meant."""
_LONGEST_NAME = 100


@dataclass
class Builtins:
    names: set[str] = field(default_factory=set)
    families: re.Pattern[str] | None = None
    endings: list[str] = field(default_factory=list)
    lacking: set[str] = field(default_factory=set)
    arguments: dict[str, range] = field(default_factory=dict)
    """How many each takes, for some of them."""

    def __contains__(self, name: str) -> bool:
        if name in self.names or (self.families and self.families.match(name)):
            return True
        stems = [name.removesuffix(ending) for ending in self.endings if name.endswith(ending)]
        return len(name) < _LONGEST_NAME and any(stem in self for stem in stems)


@cache
def _listed(list_name: str) -> Builtins:
    text = files(__package__).joinpath("builtins", f"{list_name}.txt").read_text(encoding="utf-8")
    builtins, families = Builtins(), []
    for word in re.sub(r"#.*", "", text).split():
        name, _, counts = word.partition("/")
        if name.startswith("+"):
            builtins.endings.append(name[1:])
        elif name.startswith("-"):
            builtins.lacking.add(name[1:])
        elif "*" in name:
            families.append(translate(name))
        else:
            builtins.names.add(name)
        if counts:
            fewest, most = counts.split("-")
            builtins.arguments[name] = range(int(fewest), int(most) + 1)
    builtins.families = re.compile("|".join(families)) if families else None
    return builtins


@cache
def builtins_of(dialect: Dialect) -> Builtins:
    # Without a list, we know too little of a warehouse to doubt a function that any other has.
    listed = _listed(dialect.builtins) if dialect.builtins else Builtins(_known_anywhere())
    if dialect.lists_every_builtin:
        return listed
    parser = grammar(dialect.name).parser_class
    parsed = {name.lower() for name in (*parser.FUNCTIONS, *parser.FUNCTION_PARSERS, *parser.NO_PAREN_FUNCTION_PARSERS)}
    return Builtins((listed.names | parsed) - listed.lacking, listed.families, listed.endings, listed.lacking)


def meant_by(name: str, dialect: Dialect) -> str | None:
    """The built-in function that an unknown name most likely stands for: `coalesce` for `colesce`, and for `nvl`.

    None where the name could well be a real function, of the warehouse's users or missing from our list.
    """
    builtins = builtins_of(dialect)
    if dialect.lists_every_builtin or name in builtins.lacking:
        for names in SAME_PURPOSE:
            if name in names:
                return next((other for other in names if other in builtins or other == "case"), None)
    if name in _known_anywhere():
        return None
    targets = sorted(EVERYDAY_FUNCTIONS & builtins.names, key=lambda target: (abs(len(target) - len(name)), target))
    if dialect.lists_every_builtin:
        targets += sorted(other for other in builtins.names if len(other) >= _SHORTEST_RARE_TARGET)
    # A number makes a variant, as in `date_trunc2`.
    return next((t for t in targets if is_one_slip(name, t) and not _digits(name) - _digits(t)), None)


def _digits(name: str) -> set[str]:
    return set(filter(str.isdigit, name))


@cache
def _known_anywhere() -> set[str]:
    return {name for dialect in DIALECTS if dialect.builtins for name in _listed(dialect.builtins).names}
