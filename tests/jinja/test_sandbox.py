"""A template is a pull request's code. A mistake in it must end in a reason, not in a hang."""

import pytest

from dbt_reach.jinja import sandbox
from dbt_reach.jinja.outcomes import Declined
from tests.jinja.rendering import macros, rendered


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% set items = [1] %}{% for item in items %}{% do items.append(item) %}{% endfor %}",
        "{{ modules.re.match('(a+)+$', 'a' * 60 ~ 'b') }}",
    ],
)
def test_time_is_bounded(tmp_path, monkeypatch, template):
    monkeypatch.setattr(sandbox, "CPU_SECONDS", 0.05)
    with pytest.raises(Declined, match="runs for more than"):
        rendered(tmp_path, template)


@pytest.mark.parametrize(
    "template",
    [
        "{{ 'a' * 10 ** 10 }}",
        "{{ 10 ** (10 ** 10) }}",
        "{% set n = namespace(s='a') %}{% for _ in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
        "{% for _ in range(99999) %}some text{% endfor %}",
    ],
)
def test_size_is_bounded(tmp_path, monkeypatch, template):
    monkeypatch.setattr(sandbox, "MOST_MADE", 100_000)
    with pytest.raises(Declined, match="too large"):
        rendered(tmp_path, template)


def test_endless_recursion_declines(tmp_path):
    with pytest.raises(Declined, match="RecursionError"):
        rendered(tmp_path, "{{ again() }}", macros=macros(again="{% macro again() %}{{ again() }}{% endmacro %}"))


@pytest.mark.parametrize("template", ["{{ this.__class__ }}", "{{ adapter._side }}", "{% include 'other.sql' %}"])
def test_nothing_outside_dbts_context_is_at_hand(tmp_path, template):
    with pytest.raises(Declined):
        rendered(tmp_path, template)
