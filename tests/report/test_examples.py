from tests.report.examples import PAGE, with_real_output


def test_the_manual_shows_real_reports():
    page = PAGE.read_text(encoding="utf-8")
    assert page == with_real_output(page), "rewrite them with `python -m tests.report.examples`"
