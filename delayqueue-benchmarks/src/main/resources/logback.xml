<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%level %logger{0} - %msg%n</pattern>
    </encoder>
  </appender>
  <!-- RDelayedQueue logs its own deprecation as an error, and some workloads inject handler failures. -->
  <logger name="org.redisson.Redisson" level="OFF"/>
  <logger name="io.delayqueue.internal.event.DeliveryFailureLogger" level="OFF"/>
  <!-- The benchmark flushes Redis between rounds. -->
  <logger name="io.delayqueue.internal.redis.DataLossMonitor" level="OFF"/>
  <root level="WARN">
    <appender-ref ref="console"/>
  </root>
</configuration>
