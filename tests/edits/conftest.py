import pytest


@pytest.fixture(scope="module", params=["duckdb", "postgres"])
def warehouse(request, tmp_path_factory):
    """An empty warehouse for real dbt."""
    from tests.edits import deployment

    if request.param == "duckdb":
        yield deployment.DuckDb(tmp_path_factory.mktemp("duckdb"))
        return
    pytest.importorskip("dbt.adapters.postgres")
    from benchmarks.accuracy.postgres import NOT_INSTALLED, find_programs, start_postgres

    if not find_programs():
        pytest.skip(NOT_INSTALLED)
    with start_postgres() as server:
        yield deployment.Postgres(server)
