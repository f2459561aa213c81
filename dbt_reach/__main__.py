from dbt_reach.cli import main

main(prog_name="dbt-reach")
