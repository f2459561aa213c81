"""Random projects, and random pull requests against them."""

import random
import re
from copy import deepcopy
from dataclasses import dataclass

import duckdb

from tests.soundness.dice import Dice
from tests.soundness.queries import Writer
from tests.soundness.warehouse import MOST_ROWS, SOURCES, SPARE_COLUMNS, Side

NAMES = ["m0", "m1", "m2", "m3", "m4", "card1", "card2", "card3"]
COLUMN = r"\b(?:id|k|v|[idbls][1-7]|t[1-7](?![.\w]))\b"
# Slips of the hand, which know nothing of the grammar that wrote the query.
SLIPS = [
    (r"\bleft +join", "join"), (r"\bjoin\b", "left join"), (r" desc\b", ""), (r"\bdistinct ", ""),
    (r"\bselect ", "select distinct "), (r"\bselect ", "select 1 as k, "), (r"\bselect ", "select 'a' as t1, "),
    (r"\nfrom ", ", 2 as v\nfrom "), (r"\nfrom ", ", count(*) over () as extra\nfrom "), (r" all\b", ""),
    (r"\bnot ", ""), (r" and ", " or "), (r" = ", " <> "), (r" > ", " >= "), (r"\b1\b", "2"), (r"\b2\b", "1"),
    (r"'a'", "'A'"), (r"\bmax\(", "min("), (r"\brow_number\(", "rank("), (r" by name", ""), (r"\bt0\.", "t1."),
    (r"\bt1\.", "t0."), (r"\b(t\d|sub|src)(_x)?\.", ""), (r"\nwhere .*", ""), (r"\nqualify .*", ""),
    (r"\ngroup by .*", ""), (r" as (\w+)(?=,|\n)", r"::varchar as \1"), (r" as (\w+)(?=,|\n)", r" is null as \1"),
    (r"\(([^(),]+), ([^(),]+)\)", r"(\2, \1)"), (r"\(([^(),]+ (?:[-+]|or) [^(),]+)\)", r"\1"),
    (COLUMN, "k"), (COLUMN, "v"), (COLUMN, "i2"), (COLUMN, "gone"),
]  # fmt: skip


@dataclass
class PullRequest:
    base: Side
    head: Side
    edits: list[str]


def reference(name):
    return f"{{{{ ref('{name}') }}}}"


class RandomProject:
    def __init__(self, seed, warehouse):
        self.warehouse, self.random = warehouse, random.Random(seed)
        self.base, self.dice = Side(), {}
        warehouse.load(seed)
        for name in NAMES:
            attempt = 0
            while not self.add(name, Dice(f"{seed}/{name}/{attempt}")):
                attempt += 1

    def write(self, name, dice):
        models = [reference(other) for other in NAMES[: NAMES.index(name)] if other.startswith("m")]
        sources = [f"{{{{ source('raw', '{source}') }}}}" for source in SOURCES]
        relations = models * 2 + models[-1:] * 2 + sources * (len(models) < 3) + sources[:1]
        try:
            return Writer(relations, self.warehouse.describe).query(dice, depth=int(name.startswith("m")))
        except duckdb.Error:
            return None

    def add(self, name, dice):
        """Keeps a model only if it runs and returns some rows."""
        self.dice[name], self.base.models[name] = dice, self.write(name, dice)
        if self.base.models[name] is None:
            return False
        result = self.warehouse.build_model(self.base, name)
        rows = len(next(iter(result.columns.values()), []))
        return (1 if name.startswith("card") else 3) <= rows <= MOST_ROWS

    def pull_request(self):
        """Expects the warehouse to hold the base."""
        head, edits = Side(dict(self.base.models)), []
        harmless = [self.restyle] * 4 + [self.inline_parent, self.extract_model]
        others = [self.rethrow] * 6 + [self.slip] * 4 + [self.move] * 5
        others += [self.rename_everywhere, self.swap_names, self.restyle, self.alter_source]
        choices = harmless if self.random.random() < 0.2 else others
        wanted = self.random.choice([1, 1, 1, 2, 3])
        while len(edits) < wanted:
            edit, before = self.random.choice(choices), deepcopy(head)
            edit(head, self.random.choice([name for name in NAMES if name.startswith("m")]))
            if head != before:
                edits.append(edit.__name__)
        return PullRequest(self.base, head, edits)

    def rethrow(self, head, name, style=False, ending=""):
        dice = self.dice[name]
        keys = [key for key, is_style in dice.thrown.items() if is_style == style and key.endswith(ending)]
        for _ in range(8 if keys else 0):
            rethrown = {key: self.random.randrange(1, 99) for key in self.random.choices(keys, k=4 if style else 1)}
            sql = self.write(name, Dice(dice.path, rethrown))
            if sql and sql != self.base.models[name]:
                head.models[name] = sql
                return

    def restyle(self, head, name):
        self.rethrow(head, name, style=True)

    def move(self, head, name):
        """Moves a filter, an expression or a join, which is harmless only in some places."""
        self.rethrow(head, name, ending="place")

    def alter_source(self, head, _name):
        source = self.random.choice(sorted(SOURCES))
        columns = SOURCES[source].split(", ")
        one = columns.pop(self.random.randrange(len(columns)))
        spare = self.random.choice(SPARE_COLUMNS[source].split(", "))
        instead = self.random.choice([[], [one], [one, spare], [spare], [f"{one.split()[0]} varchar"]])
        position = self.random.randint(0, len(columns))
        head.sources[source] = ", ".join(columns[:position] + instead + columns[position:])

    def slip(self, head, name):
        sql = head.models[name]
        pattern, replacement = self.random.choice(SLIPS)
        outside_jinja = r"(?![^{]*\}\})"
        if matches := list(re.finditer(pattern + outside_jinja, sql)):
            match = self.random.choice(matches)
            head.models[name] = sql[: match.start()] + match.expand(replacement) + sql[match.end() :]

    def aliases(self, head, name):
        return sorted(set(re.findall(r" as (\w+)(?=,|\nfrom)", head.models[name])))

    def rename_everywhere(self, head, name):
        """Renames a column and fixes the models that read it, by search and replace."""
        if aliases := self.aliases(head, name):
            old = self.random.choice(aliases)
            head.models[name] = re.sub(rf" as {old}(?=,|\nfrom)", " as renamed", head.models[name])
            for reader in head.models:
                if name in head.parents(reader) and not reader.startswith("card"):
                    head.models[reader] = re.sub(rf"(?i)(?<! as )\b{old}\b(?!\.)", "renamed", head.models[reader])

    def swap_names(self, head, name):
        if len(aliases := self.aliases(head, name)) > 1:
            one, other = self.random.sample(aliases, 2)
            pattern = rf" as ({one}|{other})(?=,|\nfrom)"
            head.models[name] = re.sub(pattern, lambda m: f" as {other if m[1] == one else one}", head.models[name])

    def inline_parent(self, head, name):
        if parents := sorted(head.parents(name)):
            parent = self.random.choice(parents)
            head.models[name] = head.models[name].replace(reference(parent), f"({head.models[parent]})")

    def extract_model(self, head, name):
        new, models = f"{name}_base{len(head.models)}", {}
        for other, sql in head.models.items():
            models |= {new: sql, name: f"select * from {reference(new)}"} if other == name else {other: sql}
        head.models = models
