"""The keys that we read from Metabase's replies. Any other key, personal data included, is never decoded."""

from contextlib import suppress
from typing import Any

import msgspec

Json = dict[str, Any]

HINTS = frozenset(
    {"authority_level", "collection_id", "creator_id", "database_position", "enable_embedding", "last_used_at"}
    | {"last_viewed_at", "moderation_reviews", "name", "public_uuid", "result_metadata", "view_count"}
    | {"database_is_auto_increment", "database_is_pk", "display", "is_upload"}
)
"""Keys that only describe: no read is missed without them."""


class _Reply(msgspec.Struct, gc=False):
    pass


class User(_Reply):
    is_superuser: bool | None = None


class Version(_Reply):
    tag: str | None = None


class Properties(_Reply):
    version: Version | None = None


class Dimension(_Reply):
    type: str | None = None
    human_readable_field_id: int | None = None


class Field(_Reply):
    id: int
    name: str
    table_id: int | None = None
    database_type: str | None = None
    database_position: int | None = None
    database_is_pk: bool | None = None
    database_is_auto_increment: bool | None = None
    coercion_strategy: str | None = None
    visibility_type: str | None = None
    fk_target_field_id: int | None = None
    parent_id: int | None = None
    nfc_path: list[Any] | None = None
    dimensions: list[Dimension] | Dimension | None = None

    @property
    def remaps(self) -> list[Dimension]:
        return [self.dimensions] if isinstance(self.dimensions, Dimension) else self.dimensions or []

    @property
    def is_nested(self) -> bool:
        """True for a path inside a JSON or struct column."""
        return bool(self.nfc_path) or self.parent_id is not None


class Table(_Reply):
    id: int
    name: str
    db_id: int | None = None
    schema: str | None = None
    visibility_type: str | None = None
    """Set for a hidden table, which Metabase no longer syncs."""
    is_upload: bool | None = None
    fields: list[Field] | None = None

    @property
    def is_surely_stored(self) -> bool:
        """Metabase does not record what is a view. But no view is an upload, or has a primary key."""
        return bool(self.is_upload) or any(f.database_is_pk or f.database_is_auto_increment for f in self.fields or ())


class Database(_Reply):
    id: int
    name: str | None = None
    engine: str | None = None
    details: Json | None = None
    tables: list[Table] | None = None


class Databases(_Reply):
    data: list[Database]


class Collection(_Reply):
    id: int | str
    name: str | None = None
    location: str | None = None
    personal_owner_id: int | None = None
    is_personal: bool | None = None
    authority_level: str | None = None


class Review(_Reply):
    status: str | None = None
    most_recent: bool | None = None


class ValuesSource(_Reply):
    card_id: int | None = None
    value_field: Any = None
    label_field: Any = None


class Parameter(_Reply):
    id: Any = None
    name: str | None = None
    values_source_type: str | None = None
    values_source_config: ValuesSource | None = None


class ResultColumn(_Reply):
    name: str | None = None
    id: Any = None
    fk_target_field_id: int | None = None


class Content(_Reply):
    """What cards, dashboards and documents have in common."""

    id: int
    name: str | None = None
    archived: bool | None = None
    collection_id: int | None = None
    creator_id: int | None = None
    view_count: int | None = None
    last_used_at: str | None = None
    last_viewed_at: str | None = None
    public_uuid: str | None = None
    enable_embedding: bool | None = None
    moderation_reviews: list[Review] | None = None
    parameters: list[Parameter] | None = None

    @property
    def is_verified(self) -> bool:
        return any(r.status == "verified" and r.most_recent is not False for r in self.moderation_reviews or ())


class Card(Content):
    type: str | None = None
    dataset: bool | None = None
    database_id: int | None = None
    dataset_query: Any = None
    legacy_query: Any = None
    result_metadata: list[ResultColumn] | None = None
    display: str | None = None
    visualization_settings: Any = None

    def __post_init__(self) -> None:
        # An upgrade that fails to convert a query leaves it empty, and keeps the old one as JSON text.
        if not self.dataset_query and self.legacy_query:
            with suppress(msgspec.DecodeError, RecursionError):
                is_text = isinstance(self.legacy_query, str)
                self.dataset_query = msgspec.json.decode(self.legacy_query) if is_text else self.legacy_query
        self.legacy_query = None

    @property
    def kind(self) -> str:
        return self.type or ("model" if self.dataset else "question")

    @property
    def page(self) -> str:
        return f"{self.kind if self.kind in ('model', 'metric') else 'question'}/{self.id}"


class Reference(_Reply):
    id: int


class ShownCard(_Reply):
    """The copy of a card in a dashboard. A text tile's has no id."""

    id: int | None = None
    database_id: int | None = None


class Page(_Reply):
    data: list[Reference]


class SearchResult(_Reply):
    id: int
    model: str | None = None
    moderated_status: str | None = None


class SearchResults(_Reply):
    data: list[SearchResult]


class ParameterMapping(_Reply):
    parameter_id: Any = None
    card_id: int | None = None
    target: Any = None


class Action(_Reply):
    id: int
    name: str | None = None
    archived: bool | None = None
    model_id: int | None = None
    database_id: int | None = None
    dataset_query: Any = None


class Tile(_Reply):
    card_id: int | None = None
    card: ShownCard | None = None
    series: list[ShownCard] | None = None
    parameter_mappings: list[ParameterMapping] | None = None
    visualization_settings: Json | None = None
    action: Action | None = None


class Dashboard(Content):
    dashcards: list[Tile] | None = None
    ordered_cards: list[Tile] | None = None


class Snippet(_Reply):
    id: int
    name: str
    content: str
    template_tags: Any = None


class Definition(_Reply):
    """A segment, a measure, or a metric before 0.51."""

    id: int
    name: str | None = None
    archived: bool | None = None
    table_id: int | None = None
    definition: Any = None


class Sandbox(_Reply):
    """Row security: what one group sees of one table."""

    id: int
    group_id: int | None = None
    table_id: int | None = None
    card_id: int | None = None
    attribute_remappings: Json | None = None


class SearchIndex(_Reply):
    id: int
    model_id: int | None = None
    pk_ref: Any = None
    value_ref: Any = None


class AlertPayload(_Reply):
    card_id: int | None = None


class Alert(_Reply):
    """A notification from 0.54, with `payload`; before that, with `card`."""

    id: int
    active: bool | None = None
    payload: AlertPayload | None = None
    card: Reference | None = None


class Subscription(Content):
    dashboard_id: int | None = None
    cards: list[Reference] | None = None


class Document(Content):
    document: Any = None


class Documents(_Reply):
    items: list[Document]


class Transform(Content):
    source_database_id: int | None = None
    source: Json | None = None
    target: Json | None = None
