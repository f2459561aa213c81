version: 1
rules:
  - id: protect-executive-dashboards
    description: Nothing on an executive dashboard may break or change.
    on_missing_meta: fail_open
    predicate:
      all:
        - change: {field: breaking, op: is_true}
        - reach:
            kind: exposure
            where:
              meta: {key: tier, op: eq, value: executive}
    action:
      - type: block
      - type: notify
        channel: slack
        target: "#data"
        message: "{change.model}.{change.column} reaches {reach.count} executive dashboard(s)"
