"""The stand-in Metabase, plus the one call that `measure` needs: it "compiles" a saved card to its twin."""

from __future__ import annotations

import json
from typing import Any

from tests.fake_metabase import FakeMetabase, Handler, Json


class CompilingHandler(Handler):
    server: CompilingMetabase

    def answer(self, body: bytes) -> tuple[int, Any]:
        if (self.command, self.path) == ("POST", "/api/dataset/native"):
            if self.headers["X-API-KEY"] != self.server.api_key:
                return 401, "Unauthenticated"
            return self.server.compile(json.loads(body))
        return super().answer(body)


class CompilingMetabase(FakeMetabase):
    def __init__(self, instance: Json, twins: dict[str, str]) -> None:
        super().__init__(instance)
        self.RequestHandlerClass = CompilingHandler
        self.twins = twins

    def compile(self, query: Json) -> tuple[int, Any]:
        for id, card in self.api.objects["cards"].items():
            if self.api.card(card)["dataset_query"].items() <= query.items():
                return 200, {"query": self.twins[f"card:{id}"], "params": None}
        return 400, {"message": "The stand-in compiles only its saved cards."}
