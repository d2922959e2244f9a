# For `promtool test rules`: each rule fires when it should, and not a moment before.
rule_files: [../../examples/prometheus/alerts.yml]
evaluation_interval: 30s
tests:
  - name: a quick restart raises nothing
    interval: 30s
    input_series:
      - { series: 'up{job="relight"}', values: 1 0 1x20 }
      - { series: 'relight_supervisor_state{project="a", state="orphan"}', values: 0 1 0x20 }
      - { series: 'relight_life_number{project="a"}', values: 1 1 2x20 }
      - { series: 'relight_service_loop_restarts{project="a", name="web"}', values: 0 3 0x20 }
      - { series: 'relight_keep_state{project="a", state="failed"}', values: 0 1 1 0x20 }
      - { series: 'relight_restore_failures{project="a"}', values: 1x20 }
      - { series: 'relight_life_start_time_seconds{project="a"}', values: -4000+0x20 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[10m])', eval_time: 10m, exp_samples: [] }

  - name: an orphan is one alert, and a stopped service is none
    interval: 30s
    input_series:
      - { series: 'relight_supervisor_state{project="a", state="orphan"}', values: 1x20 }
      - { series: 'relight_supervisor_state{project="a", state="alive"}', values: 0x20 }
      - { series: 'relight_service_up{project="a", name="web"}', values: 0x20 }
      - { series: 'relight_service_wanted{project="a", name="web"}', values: 1x20 }
      - { series: 'relight_supervisor_state{project="b", state="alive"}', values: 1x20 }
      - { series: 'relight_service_up{project="b", name="web"}', values: 0x20 }
      - { series: 'relight_service_wanted{project="b", name="web"}', values: 0x20 }
    promql_expr_test:
      - expr: &firing count by (alertname, project) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="RelightOrphaned", project="a"}', value: 1 }

  - name: every other rule
    interval: 30s
    input_series:
      - { series: 'up{job="relight"}', values: 0x20 }
      - { series: 'relight_supervisor_state{project="stale", state="stale"}', values: 1x20 }
      - { series: 'relight_readable{project="unmounted"}', values: 0x20 }
      - { series: 'relight_supervisor_state{project="sick", state="alive"}', values: 1x20 }
      - { series: 'relight_service_up{project="sick", name="web"}', values: 0x20 }
      - { series: 'relight_service_wanted{project="sick", name="web"}', values: 1x20 }
      - { series: 'relight_service_loop_restarts{project="sick", name="web"}', values: 3+1x20 }
      - { series: 'relight_restore_failures{project="bare"}', values: 2x20 }
      - { series: 'relight_life_start_time_seconds{project="bare"}', values: 0x20 }
      - { series: 'relight_keep_state{project="bare", state="failed"}', values: 1x20 }
      - { series: 'relight_agent_stalled{project="silent", name="night"}', values: 1x20 }
      - { series: 'relight_agent_stalled{project="fine", name="night"}', values: 0x20 }
      - { series: 'relight_finding{project="keyless", name="night", kind="agent-waits"}', values: 1x20 }
      - { series: 'relight_unit_state{project="cut", name="train", kind="job", state="interrupted"}', values: 1x20 }
      - { series: 'relight_unit_state{project="fine", name="train", kind="job", state="done"}', values: 1x20 }
      - { series: 'relight_supervisor_troubles{project="full"}', values: 1x20 }
      - { series: 'relight_life_number{project="flapping"}', values: 1+1x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="RelightPanelDown"}', value: 1 }
          - { labels: '{alertname="RelightStale", project="stale"}', value: 1 }
          - { labels: '{alertname="RelightUnreadable", project="unmounted"}', value: 1 }
          - { labels: '{alertname="RelightServiceDown", project="sick"}', value: 1 }
          - { labels: '{alertname="RelightCrashLoop", project="sick"}', value: 1 }
          - { labels: '{alertname="RelightJobNeedsAttention", project="cut"}', value: 1 }
          - { labels: '{alertname="RelightRestoreFailed", project="bare"}', value: 1 }
          - { labels: '{alertname="RelightKeepFailed", project="bare"}', value: 1 }
          - { labels: '{alertname="RelightAgentStalled", project="silent"}', value: 1 }
          - { labels: '{alertname="RelightAgentWaits", project="keyless"}', value: 1 }
          - { labels: '{alertname="RelightTrouble", project="full"}', value: 1 }
          - { labels: '{alertname="RelightSandboxKeepsRestarting", project="flapping"}', value: 1 }
