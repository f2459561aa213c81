import random
import re

import msgspec
import pytest
from markdown_it import MarkdownIt

from dbt_reach.report import markdown, mermaid
from dbt_reach.result.measured import Measured, Outcome
from tests.report.reports import BREAKS, CHANGES, TROUBLESOME_NAMES, blocked, card, dashboard, report, wide

# What GitHub and GitLab turn into a link, a mention or an emoji in text that is not code.
FOUND_BY_HOSTS = re.compile(r"@\w|://|www\.|[#!~]\w|GH-\d|:\w+:|\$\w")


def parsed(text):
    return MarkdownIt("commonmark").enable(["strikethrough", "table"]).parse(text)


def inline(text):
    return [child for token in parsed(text) for child in token.children or ()]


def structure(text):
    return [token.type for token in (*parsed(text), *inline(text)) if token.type not in ("text", "code_inline")]


def links(text):
    return {token.attrs["href"] for token in inline(text) if token.type == "link_open"}


def test_the_comment_leads_with_the_verdict_and_the_findings():
    text = markdown.render(blocked())
    assert text.startswith("## 🛑 Block: ")
    assert re.findall("^#### (.*)", text, re.MULTILINE) == ["What breaks", "What changes"]
    assert links(text) == {"https://bi.test/question/1", "https://bi.test/question/2", "https://bi.test/dashboard/7"}


def test_a_harmless_change_has_no_graph():
    assert "mermaid" not in markdown.render(report())


def test_the_graph_joins_the_edit_to_the_dashboard_through_its_card():
    drawn = mermaid.graph(blocked())
    ids = {label: id for id, label in re.findall(r'(n\d+)\("([^"<]*)', drawn)}
    assert f"{ids['orders.amount']} --> {ids['Revenue by day']}" in drawn
    assert f"{ids['Revenue by day']} --> {ids['Board pack']}" in drawn


def test_long_details_are_folded_unless_plain():
    many = blocked(cards=[card(id, f"Card {id}", CHANGES) for id in range(30)])
    assert "<details><summary>The rest (30 cards in all)</summary>" in markdown.render(many)
    assert not re.search("<details|mermaid", markdown.render(many, plain=True))


@pytest.mark.parametrize(
    ("size", "name"), [(5000, "name"), (40, "é*" * 5000), (40, "🙂" * 5000), (40, "_ " * 5000)], ids=range(4)
)
def test_it_fits_a_github_comment(size, name):
    text = markdown.render(wide(size, name))
    assert len(text.encode()) < 65_000
    assert text.count("<details>") == text.count("</details>")


@pytest.mark.parametrize("name", TROUBLESOME_NAMES)
def test_names_stay_text(name):
    text = markdown.render(wide(1, name))
    assert structure(text) == structure(markdown.render(wide(1)))
    assert all(link.startswith("https://bi.test/") for link in links(text))
    assert not [
        token.content for token in inline(text) if token.type == "text" and FOUND_BY_HOSTS.search(token.content)
    ]


@pytest.mark.parametrize("name", ["Q3 [final] *v2* <b> R&D", "a_b.c `x` @me (50%) #1", "Umsätze 収益 \\ ~x~"])
def test_names_read_as_they_were_written(name):
    text = markdown.render(blocked(cards=[card(1, name)]))
    assert name in "".join(token.content for token in inline(text))


@pytest.mark.parametrize("name", TROUBLESOME_NAMES)
def test_names_stay_inside_their_labels_in_the_graph(name):
    drawn = mermaid.graph(wide(1, name))
    label = r'(?<=\(")(?:[\w .,…-]|#\d+;)+'
    assert re.sub(label, "", drawn) == re.sub(label, "", mermaid.graph(wide(1)))


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("javascript:alert(1)", set()),
        ("https://bi.test/a) [x](https://evil.test", {"https://bi.test/a%29%20%5Bx%5D%28https://evil.test"}),
    ],
)
def test_an_address_makes_at_most_one_web_link(url, expected):
    assert links(markdown.render(blocked(cards=[], exposures=[dashboard(1, "A", url=url)]))) == expected


def random_report(dice):
    """Any mix of sections, each of any length, whose cards share causes and dashboards at random."""
    full = wide(dice.choice([1, 3, 10, 60]))
    lists = ["nodes", "gaps", "notes", "backfills", "overrides", "not_checked", "repaired", "retirements", "signoffs"]
    fields = {key: getattr(full, key)[: dice.choice([0, 1, 2, 60])] for key in [*lists, "remedies", "gate_files"]}

    def fate():
        return dice.choice(
            [
                {"effect": BREAKS},
                {"effect": CHANGES},
                {"effect": CHANGES, "stale_behind": "orders"},
                {"effect": CHANGES, "measured": Measured(outcome=dice.choice(list(Outcome)))},
            ]
        ) | {"message": f"Cause {dice.randrange(causes)}."}

    causes, ids = dice.choice([1, 3, 40]), range(dice.choice([0, 2, 9, 200]))
    cards = [card(id, f"Card {id}", **fate()) for id in ids]
    shown = [dice.sample(ids, min(len(ids), dice.randrange(12))) for _ in range(dice.choice([0, 2, 50]))]
    dashboards = [dashboard(id, f"Board {id}", via_cards=via, **fate()) for id, via in enumerate(shown)]
    return msgspec.structs.replace(full, cards=cards, exposures=dashboards, **fields)


@pytest.mark.parametrize("seed", range(100))
def test_few_lines_stand_outside_folds_and_each_item_is_listed_once(seed):
    text = markdown.render(random_report(random.Random(seed)))
    outside = re.sub(r"</summary>.*?</details>", "", text, flags=re.DOTALL)
    assert len([line for line in outside.splitlines() if line]) <= 25
    addresses = re.findall(r"\]\((https://bi.test/\S+?)\)", text)
    assert len(addresses) == len(set(addresses))


def test_folding_loses_nothing():
    many = blocked(cards=[card(id, f"Card {id}", CHANGES, message=f"Cause {id % 3}.") for id in range(45)])
    assert len(links(markdown.render(many))) == 46
