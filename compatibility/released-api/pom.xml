<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>io.delayqueue</groupId>
  <artifactId>released-api</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <description>Fails if code compiled against the last release would break. scripts/lib/api.sh runs it.</description>

  <build>
    <defaultGoal>japicmp:cmp</defaultGoal>
    <directory>${project.basedir}/../../target/released-api</directory>
    <plugins>
      <plugin>
        <groupId>com.github.siom79.japicmp</groupId>
        <artifactId>japicmp-maven-plugin</artifactId>
        <version>0.27.0</version>
        <configuration>
          <oldVersions>
            <configurationFile><path>${release}/delayqueue-core.jar</path></configurationFile>
            <configurationFile><path>${release}/delayqueue-spring-boot-starter.jar</path></configurationFile>
            <configurationFile><path>${release}/delayqueue-test.jar</path></configurationFile>
          </oldVersions>
          <newVersions>
            <configurationFile>
              <path>${root}/delayqueue-core/target/delayqueue-core-${library.version}.jar</path>
            </configurationFile>
            <configurationFile>
              <path>${root}/delayqueue-spring-boot-starter/target/delayqueue-spring-boot-starter-${library.version}.jar</path>
            </configurationFile>
            <configurationFile>
              <path>${root}/delayqueue-test/target/delayqueue-test-${library.version}.jar</path>
            </configurationFile>
          </newVersions>
          <parameter>
            <breakBuildOnBinaryIncompatibleModifications>true</breakBuildOnBinaryIncompatibleModifications>
            <ignoreMissingClasses>true</ignoreMissingClasses>
            <onlyModified>true</onlyModified>
            <skipPomModules>false</skipPomModules>
            <overrideCompatibilityChangeParameters>
              <!-- Callers and implementations both keep working. -->
              <overrideCompatibilityChangeParameter>
                <compatibilityChange>METHOD_ABSTRACT_NOW_DEFAULT</compatibilityChange>
                <binaryCompatible>true</binaryCompatible>
                <sourceCompatible>true</sourceCompatible>
                <semanticVersionLevel>MINOR</semanticVersionLevel>
              </overrideCompatibilityChangeParameter>
            </overrideCompatibilityChangeParameters>
            <!-- The types that the release's user docs name, and those that their methods take and return. -->
            <includes>
              <include>io.delayqueue.DeadFilter</include>
              <include>io.delayqueue.DeadSelection</include>
              <include>io.delayqueue.DelayedMessage</include>
              <include>io.delayqueue.Delivery</include>
              <include>io.delayqueue.DelayQueueAdmin</include>
              <include>io.delayqueue.DelayQueueEvent*</include>
              <include>io.delayqueue.DelayQueueException</include>
              <include>io.delayqueue.DelayQueueHandler</include>
              <include>io.delayqueue.DelayQueueInterceptor*</include>
              <include>io.delayqueue.DelayQueueMeter*</include>
              <include>io.delayqueue.DelayQueueService</include>
              <include>io.delayqueue.DelayQueueTransaction</include>
              <include>io.delayqueue.GiveUpException</include>
              <include>io.delayqueue.Outcome</include>
              <include>io.delayqueue.PayloadCodec*</include>
              <include>io.delayqueue.PostponeException</include>
              <include>io.delayqueue.QueueSettings*</include>
              <include>io.delayqueue.RateLimit</include>
              <include>io.delayqueue.ScheduleAllException</include>
              <include>io.delayqueue.ScheduleResult</include>
              <include>io.delayqueue.SweepProgress</include>
              <include>io.delayqueue.admin.StoreAdmin</include>
              <include>io.delayqueue.engine.DelayQueueEngine</include>
              <include>io.delayqueue.engine.EngineBuilder</include>
              <include>io.delayqueue.feed.FeedSettings*</include>
              <include>io.delayqueue.feed.Feeds</include>
              <include>io.delayqueue.feed.RedisDelayQueueUtil</include>
              <include>io.delayqueue.feed.RedissonMigration*</include>
              <include>io.delayqueue.redis.RedisSettings*</include>
              <include>io.delayqueue.redis.RedisStore</include>
              <include>io.delayqueue.spring.EngineCustomizer</include>
              <include>io.delayqueue.test.AutoConfigureDelayQueueTester</include>
              <include>io.delayqueue.test.DelayQueueTester</include>
              <include>io.delayqueue.test.MessageAssert</include>
              <include>io.delayqueue.test.QueueAssert</include>
              <include>io.delayqueue.test.QueuedMessage</include>
              <!-- All new. Without it, a superclass in there would look removed. -->
              <include>io.delayqueue.internal</include>
            </includes>
            <!-- Allowed breaks. Give the reason, and an upgrade step in CHANGELOG.md if a documented use needs one. -->
            <excludes>
              <!-- These named types that are now internal. The documented calls compile as before. -->
              <exclude>io.delayqueue.admin.StoreAdmin#StoreAdmin(io.delayqueue.store.AdminStore)</exclude>
              <exclude>io.delayqueue.engine.DelayQueueEngine#builder(io.delayqueue.store.Store)</exclude>
              <exclude>io.delayqueue.engine.DelayQueueEngine#intake(java.lang.String)</exclude>
              <exclude>io.delayqueue.redis.RedisStore#admin()</exclude>
              <!-- Only the engine and the test kit called these. -->
              <exclude>io.delayqueue.feed.Feeds#start(java.util.Map,java.util.function.Function)</exclude>
              <exclude>io.delayqueue.redis.RedisStore#close()</exclude>
              <exclude>io.delayqueue.redis.RedisStore#open(java.lang.String,java.lang.Integer)</exclude>
              <exclude>io.delayqueue.redis.RedisStore#verify()</exclude>
              <exclude>io.delayqueue.engine.DelayQueueEngine#runOne()</exclude>
              <!-- It grows with each setting. The documented way is DEFAULTS.toBuilder(). -->
              <exclude>io.delayqueue.QueueSettings#QueueSettings(int,java.util.List,java.time.Duration,java.time.Duration,long,java.time.Duration,io.delayqueue.RateLimit,java.lang.Integer)</exclude>
              <!-- It has a further part, the cause. The documented way is ALL.toBuilder(). -->
              <exclude>io.delayqueue.DeadFilter#DeadFilter(java.lang.String,java.lang.String,java.time.Instant,java.time.Instant,java.lang.String)</exclude>
            </excludes>
          </parameter>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
