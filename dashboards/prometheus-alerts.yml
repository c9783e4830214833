# For a scrape job named "egret".
groups:
  - name: egret
    rules:
      - alert: EgretCriticalFinding
        expr: increase(egret_findings_total{level="critical"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: An agent watched by {{ $labels.instance }} received credentials or leaked data.
      - alert: EgretDown
        expr: up{job="egret"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The sensor {{ $labels.instance }} does not answer.
      - alert: EgretUnhealthy
        expr: egret_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The sensor {{ $labels.instance }} is blind or stuck; /healthz says why.
      - alert: EgretFindingsLost
        expr: >-
          increase(egret_redis_shed_total[10m]) > 0
          or increase(egret_redis_lost_total[10m]) > 0
          or increase(egret_syslog_shed_total[10m]) > 0
          or increase(egret_records_unwritten_total[10m]) > 0
          or increase(egret_limit_hits_total{limit="output"}[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: The sensor {{ $labels.instance }} could not keep some findings.
      - alert: EgretPoorMirror
        expr: >-
          (rate(egret_flows_with_gaps_total[15m]) + rate(egret_flows_one_sided_total[15m])
          + rate(egret_flows_cut_total[15m])) / rate(egret_flows_total[15m]) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the connections at {{ $labels.instance }} are seen only in part.
      - alert: EgretAtLimit
        expr: rate(egret_limit_hits_total{limit=~"flows|reassembly|fragments|proof|agents"}[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The sensor {{ $labels.instance }} keeps hitting its {{ $labels.limit }} limit.
      # A series begins with its first loss, which increase() alone would miss.
      - alert: EgretLostCoverage
        expr: >-
          increase(egret_coverage_losses_total{limit!="body_bytes"}[30m]) > 0
          or (egret_coverage_losses_total{limit!="body_bytes"} unless egret_coverage_losses_total offset 30m)
        labels: {severity: warning}
        annotations:
          summary: >-
            The sensor {{ $labels.instance }} may miss a leak of agent {{ $labels.agent }}.
            Raise limits.{{ $labels.limit }}.
      - alert: EgretReadsLessTls
        expr: >-
          rate(egret_tls_read_total[15m])
          / (rate(egret_tls_read_total[15m]) + sum without (reason) (rate(egret_tls_unread_total[15m])))
          < 0.7 * rate(egret_tls_read_total[1d])
          / (rate(egret_tls_read_total[1d]) + sum without (reason) (rate(egret_tls_unread_total[1d])))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The sensor {{ $labels.instance }} reads less of the agents' TLS than it did. Its health page says whose.
      - alert: EgretReloadRefused
        expr: increase(egret_reload_failures_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The sensor {{ $labels.instance }} refused a new configuration and runs on the old one.
