groups:
  - name: relight
    rules:
      # A panel inside the sandbox dies with it, so there this is the alert that fires.
      - alert: RelightPanelDown
        expr: up{job="relight"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The panel at {{ $labels.instance }} does not answer; its sandbox may be down."

      - alert: RelightOrphaned
        expr: relight_supervisor_state{state="orphan"} == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.project }} has lost its supervisor."
          description: "Run `sh .relight/relight boot` in the sandbox."

      - alert: RelightStale
        expr: relight_supervisor_state{state="stale"} == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The heartbeat of {{ $labels.project }} is late."
          description: "The supervisor is frozen or the sandbox is paused. `relight ensure` replaces a frozen one."

      - alert: RelightUnreadable
        expr: relight_readable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The files of {{ $labels.project }} cannot be read; its mount may be gone."

      # Only under a live supervisor: an orphan is one alert, not one for each of its services.
      - alert: RelightServiceDown
        expr: |
          relight_service_up == 0 and relight_service_wanted == 1
            and on (job, instance, project) relight_supervisor_state{state="alive"} == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.name }} of {{ $labels.project }} is wanted and is not running."
          description: "See `relight logs {{ $labels.name }}`."

      - alert: RelightCrashLoop
        expr: increase(relight_service_restarts_total[10m]) > 5
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.name }} of {{ $labels.project }} keeps restarting."

      - alert: RelightJobNeedsAttention
        expr: relight_unit_state{kind=~"job|step", state=~"failed|interrupted"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.kind }} {{ $labels.name }} of {{ $labels.project }}: {{ $labels.state }}."

      - alert: RelightTrouble
        expr: relight_supervisor_troubles > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The supervisor of {{ $labels.project }} reports trouble, such as a full disk."
          description: "`relight status` names it."

      - alert: RelightSandboxKeepsRestarting
        expr: changes(relight_life_number[1h]) > 3
        labels: { severity: warning }
        annotations:
          summary: "The sandbox of {{ $labels.project }} restarted {{ $value }} times in an hour."
