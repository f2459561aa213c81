"""The bundled example: an invented shop's dbt artifacts, a stand-in Metabase, a policy and three pull requests.

The dbt sources are in the repository's examples/ folder.
"""

from pathlib import Path
from typing import NamedTuple

_HERE = Path(__file__).parent

PRODUCTION = _HERE / "artifacts" / "production"
POLICY = _HERE / "policy.yml"
DASHBOARD_META = _HERE / "dashboard_meta.json"
METABASE_URL = "https://metabase.example.com"
DATABASE_ID = 2


class PullRequest(NamedTuple):
    number: str
    commit: str
    title: str

    @property
    def manifest(self) -> Path:
        return _HERE / "artifacts" / self.number / "manifest.json"

    @property
    def heading(self) -> str:
        return f"Example pull request {self.number}: {self.title}"


BLOCKED = PullRequest("41", "9f2c1ab", "rename orders.amount, and leave returns out of lifetime value")
PASSING = PullRequest("42", "4e7d05c", "rewrite orders with CTEs, drop coupon, add payment_count")
PULL_REQUESTS = (BLOCKED, PASSING)
MEASURED = PullRequest("43", "b81d3e6", "leave staff orders out")
"""It is run in the warehouse that `warehouse.build` makes."""
