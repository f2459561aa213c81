"""Only an error in the SQL may block a pull request."""

import pytest

from dbt_reach.measure.not_measured import TimedOut, failure_of


@pytest.mark.parametrize(
    ("detail", "sqlstate", "is_fault"),
    [
        ('column "x" does not exist', "42703", True),
        ("eine andere Sprache", "42601", True),
        ("permission denied for table orders", "42501", False),
        ("could not write to file: No space left on device", "53100", False),
        ("cannot execute nextval() in a read-only transaction", "25006", False),
        ("server closed the connection unexpectedly", None, False),
        ('Binder Error: Referenced column "x" not found in FROM clause!', None, True),
        ("IO Error: cannot open file\nLINE 1: select 'division by zero'", None, False),
        ("SQL compilation error: Object 'X' does not exist or not authorized.", None, False),
        ("Query exceeded limit for bytes billed: 1000", None, False),
    ],
)
def test_whose_fault_it_is(detail, sqlstate, is_fault):
    assert failure_of(detail, sqlstate, 1).is_fault is is_fault


def test_a_value_in_an_error_stays_out_of_the_reason():
    failure = failure_of('invalid input syntax for type integer: "jo@example.com"', "22P02", 1)
    assert str(failure) == "a value cannot be converted"


def test_a_time_out_is_no_failure_of_the_sql():
    assert isinstance(failure_of("canceling statement due to statement timeout", "57014", 1), TimedOut)
