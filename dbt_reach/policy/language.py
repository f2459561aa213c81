"""The grammar of a policy file. Docstrings and descriptions here become the JSON Schema that editors show."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    field_validator,
    model_validator,
)
from pydantic_core.core_schema import ValidationInfo

from dbt_reach.core.errors import ReachError
from dbt_reach.core.graph import Effect, Precision
from dbt_reach.files.user_files import choose_from, listed
from dbt_reach.result.measured import Outcome
from dbt_reach.result.report import ChangeKind, Mechanism
from dbt_reach.result.verdict import Verdict

Operator = Literal[
    "exists", "absent", "is_true", "is_false", "eq", "ne", "in", "not_in", "matches",
    "intersects", "subset_of", "not_subset_of", "superset_of", "gt", "ge", "lt", "le",
]  # fmt: skip
OnUnknown = Literal["fail_closed", "fail_open", "skip"]
ChangeFact = Literal["provable_test_break", "touches_exposure", "reaches_anything", "breaks_anything"]
ReportFact = Literal["has_gaps", "stale_snapshot", "missing_snapshot", "needs_backfill"]
ReachKind = Literal["model", "column", "exposure", "card", "test", "metric"]

OWNERS = "owners"
REPORT_FACTS = frozenset(get_args(ReportFact))
_FIELD_VALUES = {"kind": [*map(str, ChangeKind)], "semantic": ["meaning_changed", "indeterminate", "equivalent"]}


def _handle(text: str) -> str:
    if not is_handle(text):
        raise ValueError(f'{text!r} is not one person\'s handle. Write it as "@name", in quotes.')
    return text


def is_handle(text: str) -> bool:
    """A team such as `@org/data` is none, since it gives no review of its own."""
    return re.fullmatch(r"@[\w.-]+", text) is not None


def _one_or_more(item: Any) -> BeforeValidator:
    return BeforeValidator(listed, json_schema_input_type=item | list[item])


Handle = Annotated[str, AfterValidator(_handle)]
Mechanisms = Annotated[list[Mechanism], _one_or_more(Mechanism)]


class _Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, populate_by_name=True, use_attribute_docstrings=True
    )


class Comparison(_Part):
    op: Operator
    value: Any = None

    @field_validator("value")
    @classmethod
    def _pattern_compiles(cls, value: Any, info: ValidationInfo) -> Any:
        if info.data.get("op") == "matches" and isinstance(value, str):
            try:
                re.compile(value)
            except (re.error, OverflowError, RecursionError) as error:
                raise ValueError(f"not a regular expression ({error}). Escape signs such as `(` with `\\`.") from None
        return value


class KeyTest(Comparison):
    key: str
    """A dotted path, such as `owner.email`. Letter case matters."""


class MeasuredTest(Comparison):
    key: Literal["outcome", "move", "rows_move", "rows_differing"]
    """`move` is the largest move of a total or of the row count, and `rows_move` that of the rows. Both are sizes,
    in percent."""

    @model_validator(mode="after")
    def _outcome_is_possible(self) -> Self:
        if self.key == "outcome" and self.op in ("eq", "ne", "in", "not_in"):
            for value in listed(self.value):
                if value not in list(Outcome):
                    raise ValueError(f"`outcome` is never {value!r}. {choose_from(value, [*map(str, Outcome)])}")
        return self


class ChangeTest(Comparison):
    field: Literal["kind", "semantic", "breaking", "model", "column"]

    @model_validator(mode="after")
    def _value_is_possible(self) -> Self:
        valid = _FIELD_VALUES.get(self.field)
        if self.op in ("eq", "ne"):
            self._check(self.value)
        elif self.op in ("in", "not_in") and isinstance(self.value, list):
            for value in self.value:
                self._check(value)
        elif self.op == "matches" and valid and not any(re.fullmatch(str(self.value), one) for one in valid):
            raise ValueError(f"{self.value!r} matches no `{self.field}`. They are: {', '.join(valid)}.")
        return self

    def _check(self, value: Any) -> None:
        if self.field == "breaking":
            fix = None if value in (True, False) else "Use true or false, without quotes."
        elif valid := _FIELD_VALUES.get(self.field):
            fix = None if value in valid else choose_from(value, valid)
        elif isinstance(value, str):
            fix = None if value == value.lower() else f"Names are compared in lower case: write `{value.lower()}`."
        else:
            fix = "Give one name as text, or a list with `op: in`."
        if fix:
            raise ValueError(f"`{self.field}` is never {value!r}. {fix}")


class Structural(_Part):
    fact: Literal[ChangeFact, ReportFact]


class Reach(_Part):
    """True when the change reaches at least `min_count` objects of this kind that satisfy `where`."""

    kind: ReachKind
    where: "Predicate"
    """`{all: []}` matches everything."""
    min_count: int = Field(default=1, ge=1)
    mechanism: Mechanisms = []
    """The last hop into the object."""
    effect: Annotated[list[Effect], _one_or_more(Effect)] = []
    """Whether the object stops running, or gives other results."""
    precision: Annotated[list[Precision], _one_or_more(Precision)] = []
    """Whether it is known column by column, or only by the tables that it reads."""


class Predicate(_Part):
    """Has exactly one key."""

    all_: "list[Predicate] | None" = Field(default=None, alias="all")
    any_: "list[Predicate] | None" = Field(default=None, alias="any")
    not_: "Predicate | None" = Field(default=None, alias="not")
    change: ChangeTest | None = None
    meta: KeyTest | None = None
    """The changed column's meta, else its model's. In `where`, the reached object's."""
    inferred_meta: KeyTest | None = None
    """Column meta, inherited from the columns that the value is made of."""
    config: KeyTest | None = None
    """The model's resolved dbt config."""
    measured: MeasuredTest | None = None
    """Only in `where`: what `dbt-reach measure` found for the reached object."""
    reach: Reach | None = None
    structural: Structural | None = None

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        given = [name.rstrip("_") for name, value in self if value is not None]
        if not given:
            keys = ", ".join(name.rstrip("_") for name in type(self).model_fields)
            raise ValueError(f"a predicate needs one of these keys: {keys}.")
        if len(given) > 1:
            raise ValueError(f"a predicate has one key, not {' and '.join(given)}. List them under `all` or `any`.")
        return self

    def leaves(self) -> Iterator["Predicate"]:
        """The tests under the combinators. A whole `reach` is one."""
        if self.all_ is None and self.any_ is None and self.not_ is None:
            yield self
        for part in [self.not_] if self.not_ else self.all_ or self.any_ or []:
            yield from part.leaves()


class Action(_Part):
    type: Literal["block", "warn", "add-to-build-set", "add-to-test-set", "notify"]
    include: Literal["reached", "subject", "both"] = "reached"
    """Which models go into the build or test set."""
    mechanism: Mechanisms = []
    channel: str | None = ""
    target: str | None = ""
    message: str | None = ""
    """May hold {rule.id}, {change.model}, {change.column}, {change.kind}, {change.detail}, {reach.count},
    {reach.names} and {reach.owners}."""


class Rule(_Part):
    id: str
    description: str | None = None
    scope: Literal["change", "aggregate"] = "change"
    """Whether it is evaluated for each change, or once for the pull request."""
    predicate: Predicate
    action: Annotated[list[Action], _one_or_more(Action)]
    approvers: Annotated[list[str], _one_or_more(str)] = []
    """Whose approval lifts it: handles such as `@name`, keys of `people`, or `owners` for those of the dashboards that
    it reaches. No pragma lowers such a rule."""
    on_missing_meta: OnUnknown | None = None
    on_error: OnUnknown | None = None

    @field_validator("action", mode="before")
    @classmethod
    def _is_filled_in(cls, action: Any) -> Any:
        if action is None:
            raise ValueError("no action is given. Write `{type: block}` or `{type: warn}`, or `[]` for none.")
        return action

    @property
    def decision(self) -> Verdict:
        types = {action.type for action in self.action}
        return Verdict.BLOCK if "block" in types else Verdict.WARN if "warn" in types else Verdict.ALLOW


class Defaults(_Part):
    on_missing_meta: OnUnknown = "fail_closed"
    """What a rule does when a key that it needs is missing. `fail_closed` fires it, if it blocks."""
    on_error: OnUnknown = "fail_closed"
    """The same, for a value of the wrong type."""
    on_meaning_changed: Verdict | None = None
    """The decision for each column whose expression changed."""
    on_indeterminate: Verdict | None = None
    """The decision for each change of rows, and each edit that could not be compared."""


class Policy(_Part):
    """A dbt-reach policy: rules that turn what a pull request reaches into allow, warn or block."""

    version: Literal[1]
    defaults: Defaults = Defaults()
    rules: list[Rule] = []
    people: dict[str, Annotated[list[Handle], _one_or_more(Handle)]] = {}
    """The GitHub or GitLab handles behind a team's name, or behind an `owner` as dashboards and exposures give it."""
    _warnings: list[str] = PrivateAttr(default_factory=list)
    _origin: str = PrivateAttr(default="the policy")

    @property
    def decides_anything(self) -> bool:
        return bool(self.rules or self.defaults.on_meaning_changed or self.defaults.on_indeterminate)

    def require_a_decision(self) -> None:
        if not self.decides_anything:
            raise ReachError(
                f"{self._origin}: there are no `rules`, so --fail-on policy would let everything through. "
                "List them under `rules`, or leave --fail-on at `block`."
            )

    @property
    def warnings(self) -> list[str]:
        """What loading found doubtful."""
        return self._warnings


Reach.model_rebuild()


def json_schema() -> dict[str, Any]:
    """For editors. It is stricter than loading, which only warns of a key that resembles no valid one."""
    schema = Policy.model_json_schema()
    predicate = schema["$defs"]["Predicate"]
    predicate["properties"] |= {f"{key}_": predicate["properties"][key] for key in ("all", "any", "not")}
    predicate |= {"minProperties": 1, "maxProperties": 1}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
