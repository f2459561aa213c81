import os
import sys
from pathlib import Path

os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false", DAGSTER_DISABLE_TELEMETRY="1")
# An error of our own must fail a test, not pass as a gap in its report.
os.environ["DBT_REACH_TRACEBACK"] = "1"
# Tests start the dbt of this environment, whether or not it was activated.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
