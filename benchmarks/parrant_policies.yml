# Each rule stands for a policy of its own. The keys gold, team, rank, labels and pii are set by parrant_policies.py.
version: 1
defaults: {on_meaning_changed: warn, on_indeterminate: block}
rules:
  - {id: always, predicate: {all: []}, action: {type: warn}}
  - {id: never, predicate: {any: []}, action: {type: block}}
  - {id: no-action, predicate: {all: []}, action: []}
  - {id: removal, predicate: {change: {field: kind, op: eq, value: removed}}, action: {type: block}}
  - {id: kinds, predicate: {change: {field: kind, op: in, value: [type_changed, added]}}, action: {type: warn}}
  - {id: meaning, predicate: {change: {field: semantic, op: eq, value: meaning_changed}}, action: {type: block}}
  - {id: model-name, predicate: {change: {field: model, op: matches, value: "(stg|int)_.*"}}, action: {type: warn}}
  - {id: column-name, predicate: {change: {field: column, op: matches, value: ".*(_id|_at)"}}, action: {type: block}}
  - id: breaking
    predicate: {all: [{change: {field: breaking, op: is_true}}, {not: {change: {field: kind, op: eq, value: added}}}]}
    action: {type: block}
  - {id: gold, predicate: {meta: {key: gold, op: is_true}}, action: {type: block}}
  - {id: not-gold, predicate: {meta: {key: gold, op: is_false}}, action: {type: warn}}
  - {id: no-team, predicate: {meta: {key: team, op: absent}}, action: {type: warn}}
  - {id: team-closed, predicate: &red {meta: {key: team.name, op: eq, value: red}}, action: {type: block}}
  - {id: team-closed-warn, predicate: *red, action: {type: warn}}
  - {id: team-open, on_missing_meta: fail_open, predicate: *red, action: {type: block}}
  - {id: team-skip, on_missing_meta: skip, predicate: *red, action: {type: block}}
  - {id: not-team, on_missing_meta: fail_open, predicate: {not_: *red}, action: {type: block}}
  - {id: team-or-gold, predicate: {any_: [*red, {meta: {key: gold, op: is_true}}]}, action: {type: warn}}
  - {id: rank, on_missing_meta: fail_open, predicate: {meta: {key: rank, op: ge, value: 2}}, action: {type: block}}
  - {id: error-closed, on_missing_meta: skip, predicate: &wrong {meta: {key: team, op: gt, value: 1}}, action: {type: block}}
  - {id: error-open, on_missing_meta: skip, on_error: fail_open, predicate: *wrong, action: {type: block}}
  - {id: labels, predicate: {meta: {key: labels, op: intersects, value: [a]}}, action: {type: warn}}
  - {id: labels-subset, predicate: {meta: {key: labels, op: subset_of, value: [b, c]}}, action: {type: warn}}
  - {id: pii, predicate: {meta: {key: pii, op: is_true}}, action: {type: block}}
  - {id: pii-inferred-closed, predicate: &pii {inferred_meta: {key: pii, op: is_true}}, action: {type: block}}
  - {id: pii-inferred-open, on_missing_meta: fail_open, predicate: *pii, action: {type: block}}
  - {id: table, predicate: {config: {key: materialized, op: in, value: [table, incremental]}}, action: {type: warn}}
  - {id: grants, predicate: {config: {key: grants.select, op: not_subset_of, value: [bi]}}, action: {type: block}}
  - {id: exposed, predicate: {structural: {fact: touches_exposure}}, action: {type: warn}}
  - {id: reaches, predicate: {structural: {fact: reaches_anything}}, action: {type: warn}}
  - {id: test-break, predicate: {structural: {fact: provable_test_break}}, action: {type: block}}
  - {id: gold-model, predicate: {reach: {kind: model, where: {meta: {key: gold, op: is_true}}}}, action: {type: block}}
  - {id: red-models, predicate: {reach: {kind: model, where: *red}}, action: {type: block}}
  - {id: three-models, predicate: {reach: {kind: model, min_count: 3, where: {all: []}}}, action: {type: warn}}
  - {id: derived, predicate: {reach: {kind: column, mechanism: [derived_recompute], where: {all: []}}}, action: {type: warn}}
  - {id: pii-column, predicate: {reach: {kind: column, where: {meta: {key: pii, op: is_true}}}}, action: {type: block}}
  - {id: bad-where, predicate: {reach: {kind: model, where: {structural: {fact: reaches_anything}}}}, action: {type: block}}
  - id: executive-dashboard
    on_missing_meta: fail_open
    predicate:
      reach:
        kind: exposure
        where: {all: [{meta: {key: source, op: eq, value: metabase}}, {meta: {key: tier, op: eq, value: executive}}]}
    action: [{type: block}, {type: notify, channel: slack, target: "#data", message: "{reach.count}"}]
  - {id: dbt-exposure, predicate: {reach: {kind: exposure, where: {meta: {key: source, op: absent}}}}, action: {type: warn}}
  - {id: two-exposures, predicate: {reach: {kind: exposure, min_count: 2, where: {all: []}}}, action: {type: block}}
  - id: removal-and-addition
    scope: aggregate
    predicate: {all: [{change: {field: kind, op: eq, value: removed}}, {change: {field: kind, op: eq, value: added}}]}
    action: {type: block}
  - {id: nothing-gold, scope: aggregate, predicate: {not: {meta: {key: gold, op: is_true}}}, action: {type: warn}}
  - {id: any-team, scope: aggregate, predicate: *red, action: {type: block}}
