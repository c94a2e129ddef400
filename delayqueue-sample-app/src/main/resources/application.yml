spring:
  application.name: delayqueue-sample
  config.import: optional:classpath:feeds.yml
  mvc.problemdetails.enabled: true
  sql.init.schema-locations: classpath:schema.sql, classpath:io/delayqueue/spring/transaction/log-table-h2.sql

server.address: 127.0.0.1

management:
  endpoints.web.exposure.include: health, prometheus, delayqueue
  endpoint.health.show-details: always

delayqueue:
  transactions.log-table: delayqueue_log
  queues:
    order-timeout:
      concurrency: 4
    coupon-expiry:
      batch-size: 500
    booking:
      retry-delays: 1s, 2s
    order-events:
      concurrency: 4
      retry-delays: 2s, 1m
    webhook:
      concurrency: 4
      group-concurrency: 2
      rate-limit: 5/s
      retry-delays: 5s, 1m, 10m, 1h, 6h
    job:
      history-retention: 30d
