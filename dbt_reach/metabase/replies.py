"""The keys that we read from Metabase's replies. Any other key, personal data included, is never decoded."""

from typing import Any

import msgspec

Json = dict[str, Any]

HINTS = frozenset(
    {"authority_level", "collection_id", "creator_id", "database_position", "enable_embedding", "last_used_at"}
    | {"last_viewed_at", "moderation_reviews", "name", "public_uuid", "result_metadata", "view_count"}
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
    fields: list[Field] | None = None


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


class Card(Content):
    type: str | None = None
    dataset: bool | None = None
    database_id: int | None = None
    dataset_query: Any = None
    result_metadata: list[ResultColumn] | None = None

    @property
    def kind(self) -> str:
        return self.type or ("model" if self.dataset else "question")


class Reference(_Reply):
    id: int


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
    database_id: int | None = None
    dataset_query: Any = None


class TileSettings(_Reply):
    visualization: Any = None


class Tile(_Reply):
    card_id: int | None = None
    series: list[Reference] | None = None
    parameter_mappings: list[ParameterMapping] | None = None
    visualization_settings: TileSettings | None = None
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
    definition: Any = None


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
