# The instance settings that `make dev` uses.
telemetry:
  enabled: false
nux:
  enabled: false
