alerts:
  interval: 1s
  receivers:
    - {name: kill-switch, type: webhook, url: "http://127.0.0.1:${HOOK_PORT:-9000}/", secret: "${HOOK_SECRET}"}
  rules:
    # A storm names only its ten costliest runs. A kill switch must hear of each, so storms start late.
    - {name: stop-runaways, trace: running and (steps > 10 or cost_usd > 2), storm_above: 1000, notify: [kill-switch]}
