<!-- The simulation's handlers fail on purpose, so the engine's log goes to a file. -->
<configuration>
  <appender name="file" class="ch.qos.logback.core.FileAppender">
    <file>target/simulation/engine.log</file>
    <append>false</append>
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %-5level %logger{0} - %msg%n%ex{1}</pattern>
    </encoder>
  </appender>

  <root level="WARN">
    <appender-ref ref="file"/>
  </root>
</configuration>
