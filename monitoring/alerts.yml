# Prometheus alert rules. List this file under rule_files; docs/operations.md says what to do when one fires.
groups:
  - name: delayqueue
    rules:
      - alert: DelayQueueBehind
        expr: max by (queue) (delayqueue_lag_seconds) > 60 unless max by (queue) (delayqueue_paused) == 1
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Messages in {{ $labels.queue }} are over a minute late"}
      - alert: DelayQueueCallsFail
        # The second part is for an instance whose very first calls to a queue fail. Such a series has no rate.
        expr: >-
          sum by (queue) (rate(delayqueue_calls_seconds_count{outcome="failed"}[5m])) > 0
          or sum by (queue) (delayqueue_calls_seconds_count{outcome="failed"}
            unless delayqueue_calls_seconds_count{outcome="failed"} offset 5m) > 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "Redis does not confirm calls for {{ $labels.queue }}"}
      - alert: DelayQueueUnreadable
        # Only NaN differs from itself.
        expr: count by (queue) (delayqueue_waiting != delayqueue_waiting) > 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "An instance cannot read {{ $labels.queue }} in Redis"}
      - alert: DelayQueueHandlersStuck
        expr: sum by (queue) (delayqueue_stuck) > 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "Handlers of {{ $labels.queue }} ignore their interrupt, so their messages are not retried"}
      - alert: DelayQueueHandlersFail
        expr: >
          sum by (queue) (rate(delayqueue_attempts_seconds_count{outcome=~"retry|dead|failed"}[10m]))
          / sum by (queue) (rate(delayqueue_attempts_seconds_count[10m])) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Over a quarter of the runs in {{ $labels.queue }} fail"}
      - alert: DelayQueueJobFails
        expr: max by (queue) (delayqueue_job_failing) == 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "The job {{ $labels.queue }} has been failing for ten minutes"}
      - alert: DelayQueueJobOverdue
        expr: max by (queue) (delayqueue_job_overdue_seconds) > 600 unless max by (queue) (delayqueue_paused) == 1
        labels: {severity: page}
        annotations: {summary: "The job {{ $labels.queue }} should have started a run over ten minutes ago"}
      - alert: DelayQueueDeadLetters
        expr: max by (queue) (delayqueue_dead) > 0
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.queue }} has {{ $value }} dead letters"}
      - alert: DelayQueueDeadCallbackFailed
        expr: sum by (queue) (increase(delayqueue_upkeep_total{finding="on_dead_exhausted"}[1h])) > 0
        labels: {severity: page}
        annotations: {summary: "A dead-letter callback of {{ $labels.queue }} failed and has no retry left"}
      - alert: DelayQueueLeftPaused
        expr: max by (queue) (delayqueue_paused) == 1
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.queue }} has been paused for an hour"}
      - alert: DelayQueueLeasesLost
        expr: sum by (queue) (increase(delayqueue_upkeep_total{finding="lease_lost"}[15m])) > 0
        labels: {severity: ticket}
        annotations: {summary: "Instances crash or freeze while they hold messages of {{ $labels.queue }}"}
      - alert: DelayQueueDataLost
        expr: sum(increase(delayqueue_server_problems_total{problem="data_lost"}[1h])) > 0
        labels: {severity: page}
        annotations: {summary: "Redis has restarted empty or was flushed, and its messages are lost"}
      - alert: DelayQueueEvictionAllowed
        expr: sum(increase(delayqueue_server_problems_total{problem="eviction_policy"}[5m])) > 0
        labels: {severity: page}
        annotations: {summary: "Redis has an allkeys-* maxmemory-policy, which can evict whole queues"}
