"""What a pull request changes, how far that reaches, and why. docs/engine.md follows one edit through it.

entry         assess, walks
the routine   follow, and its stages: bound_pair, difference, explain, failures
its values    reader, upstream, delta, trace
readers       models, new_nodes, tests, consumers (metrics and exposures), cards
the dbt walk  node_walk, steps, step, sides, project_delta, displacements, opaque_nodes, node_changes, keys
beyond SQL    build_failures, dbt_rules, unknown_calls, other_mode, own_table, hidden_reads, stand_ins, wrong_base
the report    listing, bi_listing, not_checked, gaps, notes, ages, backfills, branch_scope
its words     edit_details, advice, lines
"""
