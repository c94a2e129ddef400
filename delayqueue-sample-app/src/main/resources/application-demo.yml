# The demo listens on the loopback address only. An application that others can reach must secure the endpoint first.
management.endpoint.delayqueue:
  access: unrestricted
  show-values: always

# Short retry delays, so that dead letters appear within seconds.
delayqueue:
  queues:
    payment-capture:
      concurrency: 8
      retry-delays: 2s, 10s
      dead-retention: 1h
    partner-webhook:
      concurrency: 4
      retry-delays: 5s
      dead-retention: 1h
