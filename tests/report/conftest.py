from tests.report.browser import browser, show

__all__ = ["browser", "show"]
