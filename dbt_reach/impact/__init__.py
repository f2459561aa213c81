"""What a pull request changes, how far that reaches, and why. docs/engine.md follows one edit through it.

entry         assess, findings
the routine   follow, and its steps: binding, difference, explain, failures
its values    reader, upstream, delta, trace
readers       models, new_nodes, tests, consumers (metrics and exposures), cards
the dbt walk  nodes, steps, step, sides, project_delta, displacements, tables, node_changes, keys
beyond SQL    refusals, dbt_rules, calls, other_mode, own_table, hidden_reads, stand_ins, wrong_base
the report    listing, dashboards, not_checked, gaps, notes, ages, backfills, branch_scope
its words     edit_details, advice, lines
"""
