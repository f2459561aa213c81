"""`dbt-reach demo`: the bundled example, without Dagster."""

import click


@click.command("demo")
def command() -> None:
    """Show the reports for two example pull requests.

    One is blocked and one passes. The dbt project and its Metabase are bundled, so this needs no network.
    """
    from dbt_reach import api, demo
    from dbt_reach.demo.metabase import transport
    from dbt_reach.metabase.extract import extract
    from dbt_reach.metabase.extract_settings import Credentials, Settings
    from dbt_reach.report import formats

    base = api.load_project(demo.PRODUCTION, demo.PRODUCTION)
    settings = Settings(url=demo.METABASE_URL, database_ids=[demo.DATABASE_ID], meta_file=demo.DASHBOARD_META)
    snapshot = extract(settings, Credentials(api_key="example"), base, transport=transport())
    for pull_request in demo.PULL_REQUESTS:
        report = api.impact(base, api.load_project(pull_request.manifest), metabase=snapshot, policy=demo.POLICY)
        click.secho(f"{pull_request.heading}\n", underline=True)
        formats.echo(report, "text")
        click.echo()
