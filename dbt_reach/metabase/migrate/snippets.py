"""Plans the writes to snippets. A snippet is one text, so every card that uses it must need the same edit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from dbt_reach.metabase.migrate.plan import Plan, Subject, Write, text_differences
from dbt_reach.metabase.migrate.site import Site
from dbt_reach.metabase.replies import Json

_MOST_TRIALS = 3


class Snippets:
    def __init__(self, site: Site, plan: Plan) -> None:
        self._site, self._plan = site, plan
        self._writes: dict[int, Write] = {}
        self._needed: defaultdict[int, dict[int, str]] = defaultdict(dict)
        """For each snippet, what each card needs it to say."""

    def needed_by(self, card_id: int, contents: Mapping[int, str]) -> dict[int, str]:
        """Notes what the card needs in each of its snippets, and gives those that differ from what is saved."""
        for id, content in contents.items():
            self._needed[id][card_id] = content
        return {id: content for id, content in contents.items() if content != self._saved(id)}

    def add(self, id: int, content: str, trial: Json) -> None:
        """`trial` is a card that uses it. A few are kept, since one may have been broken already."""
        if id not in self._writes:
            differences = list(text_differences(self._saved(id), content))
            before, after = {"content": self._saved(id)}, {"content": content}
            self._writes[id] = Write(self._site.snippet_subject(id), before, after, differences)
            self._plan.writes.append(self._writes[id])
        if len(self._writes[id].trials) < _MOST_TRIALS:
            self._writes[id].trials.append(trial)

    def disputed(self) -> Iterator[tuple[Subject, str]]:
        for id, write in self._writes.items():
            users = self._site.users_of_snippet(id)
            if others := [card for card in users if self._needed[id].get(card) != write.after["content"]]:
                yield write.subject, f"card {others[0]} uses it too, and may not need the same edit"

    def _saved(self, id: int) -> str:
        return self._site.instance.snippet(id, "").content
