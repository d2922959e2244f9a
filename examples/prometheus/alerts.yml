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
        expr: relight_service_loop_restarts > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.name }} of {{ $labels.project }} keeps restarting."
          description: "{{ $value }} times in a row. See `relight logs {{ $labels.name }}`."

      # The count stands for the whole life, so this one ends by itself.
      - alert: RelightRestoreFailed
        expr: relight_restore_failures > 0 and time() - relight_life_start_time_seconds < 3600
        labels: { severity: critical }
        annotations:
          summary: "Not all that {{ $labels.project }} had kept came back after its restart."
          description: "The panel's tab Kept names what is missing."

      - alert: RelightKeepFailed
        expr: relight_keep_state{state="failed"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.project }} could not save or restore all that it should keep."
          description: "`relight keep --list` says why."

      - alert: RelightAgentStalled
        expr: relight_agent_stalled == 1
        labels: { severity: warning }
        annotations:
          summary: "The agent {{ $labels.name }} of {{ $labels.project }} has stalled."
          description: "`relight logs {{ $labels.name }}` shows its last steps."

      - alert: RelightAgentWaits
        expr: relight_finding{kind="agent-waits"} == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The agent {{ $labels.name }} of {{ $labels.project }} waits for a key."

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
