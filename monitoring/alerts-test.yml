# Run with: promtool test rules monitoring/alerts-test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a late queue alerts, unless it is paused
    interval: 1m
    input_series:
      - series: 'delayqueue_lag_seconds{queue="orders"}'
        values: 0+60x70
      - series: 'delayqueue_paused{queue="orders"}'
        values: 0x70
      - series: 'delayqueue_lag_seconds{queue="resting"}'
        values: 0+60x70
      - series: 'delayqueue_paused{queue="resting"}'
        values: 1x70
    alert_rule_test:
      - eval_time: 6m
        alertname: DelayQueueBehind
        exp_alerts: []
      - eval_time: 8m
        alertname: DelayQueueBehind
        exp_alerts:
          - exp_labels: {queue: orders, severity: page}
            exp_annotations: {summary: Messages in orders are over a minute late}

  - name: the first failed calls of an instance alert, and the alert ends
    interval: 1m
    input_series:
      - series: 'delayqueue_calls_seconds_count{queue="orders", outcome="failed"}'
        values: 0x4 3x20
      - series: 'delayqueue_calls_seconds_count{queue="orders", outcome="created"}'
        values: 0+100x25
    alert_rule_test:
      - eval_time: 4m
        alertname: DelayQueueCallsFail
        exp_alerts: []
      - eval_time: 7m
        alertname: DelayQueueCallsFail
        exp_alerts:
          - exp_labels: {queue: orders, severity: page}
            exp_annotations: {summary: Redis does not confirm calls for orders}
      - eval_time: 15m
        alertname: DelayQueueCallsFail
        exp_alerts: []

  - name: a series that begins with failed calls alerts, and the alert ends
    interval: 1m
    input_series:
      - series: 'delayqueue_calls_seconds_count{queue="mail", outcome="failed"}'
        values: _x5 3x20
    alert_rule_test:
      - eval_time: 8m
        alertname: DelayQueueCallsFail
        exp_alerts:
          - exp_labels: {queue: mail, severity: page}
            exp_annotations: {summary: Redis does not confirm calls for mail}
      - eval_time: 15m
        alertname: DelayQueueCallsFail
        exp_alerts: []

  - name: one instance that cannot read a queue alerts
    interval: 1m
    input_series:
      - series: 'delayqueue_waiting{queue="orders", instance="a"}'
        values: 5x10
      - series: 'delayqueue_waiting{queue="orders", instance="b"}'
        values: 5 5 5 NaN NaN NaN NaN NaN
    alert_rule_test:
      - eval_time: 2m
        alertname: DelayQueueUnreadable
        exp_alerts: []
      - eval_time: 6m
        alertname: DelayQueueUnreadable
        exp_alerts:
          - exp_labels: {queue: orders, severity: page}
            exp_annotations: {summary: An instance cannot read orders in Redis}

  - name: a third of runs failing alerts, and a tenth does not
    interval: 1m
    input_series:
      - series: 'delayqueue_attempts_seconds_count{queue="orders", outcome="done"}'
        values: 0+20x30
      - series: 'delayqueue_attempts_seconds_count{queue="orders", outcome="retry"}'
        values: 0+10x30
      - series: 'delayqueue_attempts_seconds_count{queue="fine", outcome="done"}'
        values: 0+90x30
      - series: 'delayqueue_attempts_seconds_count{queue="fine", outcome="retry"}'
        values: 0+10x30
    alert_rule_test:
      - eval_time: 20m
        alertname: DelayQueueHandlersFail
        exp_alerts:
          - exp_labels: {queue: orders, severity: ticket}
            exp_annotations: {summary: Over a quarter of the runs in orders fail}

  - name: dead letters are counted once, however many instances report them
    interval: 1m
    input_series:
      - series: 'delayqueue_dead{queue="orders", instance="a"}'
        values: 0 0 7 7
      - series: 'delayqueue_dead{queue="orders", instance="b"}'
        values: 0 0 7 7
    alert_rule_test:
      - eval_time: 1m
        alertname: DelayQueueDeadLetters
        exp_alerts: []
      - eval_time: 3m
        alertname: DelayQueueDeadLetters
        exp_alerts:
          - exp_labels: {queue: orders, severity: ticket}
            exp_annotations: {summary: orders has 7 dead letters}

  - name: a pause alerts after an hour
    interval: 1m
    input_series:
      - series: 'delayqueue_paused{queue="orders"}'
        values: 1x70
    alert_rule_test:
      - eval_time: 59m
        alertname: DelayQueueLeftPaused
        exp_alerts: []
      - eval_time: 61m
        alertname: DelayQueueLeftPaused
        exp_alerts:
          - exp_labels: {queue: orders, severity: ticket}
            exp_annotations: {summary: orders has been paused for an hour}

  - name: a dead-letter callback alerts only when it has no retry left
    interval: 1m
    input_series:
      - series: 'delayqueue_upkeep_total{queue="orders", finding="on_dead_exhausted"}'
        values: 0x4 1x30
      - series: 'delayqueue_upkeep_total{queue="orders", finding="on_dead_failed"}'
        values: 0+1x35
    alert_rule_test:
      - eval_time: 4m
        alertname: DelayQueueDeadCallbackFailed
        exp_alerts: []
      - eval_time: 6m
        alertname: DelayQueueDeadCallbackFailed
        exp_alerts:
          - exp_labels: {queue: orders, severity: page}
            exp_annotations: {summary: A dead-letter callback of orders failed and has no retry left}

  - name: a lost lease alerts
    interval: 1m
    input_series:
      - series: 'delayqueue_upkeep_total{queue="orders", finding="lease_lost"}'
        values: 0x4 1x30
      - series: 'delayqueue_upkeep_total{queue="orders", finding="dead_removed"}'
        values: 0+5x35
    alert_rule_test:
      - eval_time: 4m
        alertname: DelayQueueLeasesLost
        exp_alerts: []
      - eval_time: 6m
        alertname: DelayQueueLeasesLost
        exp_alerts:
          - exp_labels: {queue: orders, severity: ticket}
            exp_annotations: {summary: Instances crash or freeze while they hold messages of orders}

  - name: data loss alerts once for all instances, for an hour
    interval: 1m
    input_series:
      - series: 'delayqueue_server_problems_total{instance="a", problem="data_lost"}'
        values: 0x4 1x70
      - series: 'delayqueue_server_problems_total{instance="b", problem="data_lost"}'
        values: 0x4 1x70
      - series: 'delayqueue_server_problems_total{instance="a", problem="eviction_policy"}'
        values: 0x75
    alert_rule_test:
      - eval_time: 4m
        alertname: DelayQueueDataLost
        exp_alerts: []
      - eval_time: 6m
        alertname: DelayQueueDataLost
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Redis has restarted empty or was flushed, and its messages are lost"}
      - eval_time: 6m
        alertname: DelayQueueEvictionAllowed
        exp_alerts: []
      - eval_time: 70m
        alertname: DelayQueueDataLost
        exp_alerts: []

  - name: an eviction policy alerts until it is corrected
    interval: 1m
    input_series:
      - series: 'delayqueue_server_problems_total{instance="a", problem="eviction_policy"}'
        values: 0x4 2+2x19 40x10
    alert_rule_test:
      - eval_time: 4m
        alertname: DelayQueueEvictionAllowed
        exp_alerts: []
      - eval_time: 20m
        alertname: DelayQueueEvictionAllowed
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "Redis has an allkeys-* maxmemory-policy, which can evict whole queues"}
      - eval_time: 32m
        alertname: DelayQueueEvictionAllowed
        exp_alerts: []

  - name: a stuck handler on one instance alerts until it returns
    interval: 1m
    input_series:
      - series: 'delayqueue_stuck{instance="a", queue="orders"}'
        values: 0x4 1x9 0x5
      - series: 'delayqueue_stuck{instance="b", queue="orders"}'
        values: 0x20
    alert_rule_test:
      - eval_time: 6m
        alertname: DelayQueueHandlersStuck
        exp_alerts: []
      - eval_time: 8m
        alertname: DelayQueueHandlersStuck
        exp_alerts:
          - exp_labels: {queue: orders, severity: page}
            exp_annotations: {summary: "Handlers of orders ignore their interrupt, so their messages are not retried"}
      - eval_time: 16m
        alertname: DelayQueueHandlersStuck
        exp_alerts: []

  - name: occurrences that fail without a retry or a dead letter count as failures
    interval: 1m
    input_series:
      - series: 'delayqueue_attempts_seconds_count{queue="poll", outcome="failed"}'
        values: 0+12x20
      - series: 'delayqueue_attempts_seconds_count{queue="poll", outcome="retry"}'
        values: 0x20
    alert_rule_test:
      - eval_time: 15m
        alertname: DelayQueueHandlersFail
        exp_alerts:
          - exp_labels: {queue: poll, severity: ticket}
            exp_annotations: {summary: Over a quarter of the runs in poll fail}

  - name: a failing job alerts until it succeeds, and one that a retry repairs does not
    interval: 1m
    input_series:
      - series: 'delayqueue_job_failing{queue="report"}'
        values: 1x60 0x10
      - series: 'delayqueue_job_failing{queue="sync"}'
        values: 0x5 1x5 0x60
    alert_rule_test:
      - eval_time: 11m
        alertname: DelayQueueJobFails
        exp_alerts:
          - exp_labels: {queue: report, severity: ticket}
            exp_annotations: {summary: The job report has been failing for ten minutes}
      - eval_time: 62m
        alertname: DelayQueueJobFails
        exp_alerts: []

  - name: an overdue job alerts, unless its queue is paused
    interval: 1m
    input_series:
      - series: 'delayqueue_job_overdue_seconds{queue="report"}'
        values: 0+60x20
      - series: 'delayqueue_job_overdue_seconds{queue="sync"}'
        values: 0+60x20
      - series: 'delayqueue_paused{queue="sync"}'
        values: 1x20
    alert_rule_test:
      - eval_time: 9m
        alertname: DelayQueueJobOverdue
        exp_alerts: []
      - eval_time: 11m
        alertname: DelayQueueJobOverdue
        exp_alerts:
          - exp_labels: {queue: report, severity: page}
            exp_annotations: {summary: The job report should have started a run over ten minutes ago}
