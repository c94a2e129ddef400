<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- scripts/lib/versions.sh builds a copy for each version of Boot. -->
  <parent>
    <groupId>org.springframework.boot</groupId>
    <artifactId>spring-boot-starter-parent</artifactId>
    <version>4.2.0</version>
    <relativePath/>
  </parent>

  <groupId>com.example</groupId>
  <artifactId>existing-app</artifactId>
  <version>1</version>
  <description>An application that knows nothing of delayqueue. Its tests must also pass once it adds the starter.</description>

  <properties>
    <library.version>0.3.0</library.version>
    <tests.excluded>**/added/**</tests.excluded>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-web</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-security</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-data-jpa</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-data-redis</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-cache</artifactId>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-actuator</artifactId>
    </dependency>
    <dependency>
      <groupId>com.github.ben-manes.caffeine</groupId>
      <artifactId>caffeine</artifactId>
    </dependency>
    <dependency>
      <groupId>com.h2database</groupId>
      <artifactId>h2</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-test</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <testExcludes>
            <testExclude>${tests.excluded}</testExclude>
          </testExcludes>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- Adds the starter, and the tests in the package "added", which use it. -->
    <profile>
      <id>delayqueue</id>
      <properties>
        <tests.excluded>none</tests.excluded>
      </properties>
      <dependencies>
        <dependency>
          <groupId>io.delayqueue</groupId>
          <artifactId>delayqueue-spring-boot-starter</artifactId>
          <version>${library.version}</version>
        </dependency>
        <dependency>
          <groupId>io.delayqueue</groupId>
          <artifactId>delayqueue-test</artifactId>
          <version>${library.version}</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.springframework.boot</groupId>
          <artifactId>spring-boot-starter-data-jpa-test</artifactId>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>

    <!-- The application has the JCache API and no provider. -->
    <profile>
      <id>cache-api</id>
      <dependencies>
        <dependency>
          <groupId>javax.cache</groupId>
          <artifactId>cache-api</artifactId>
        </dependency>
      </dependencies>
    </profile>

    <!-- The application has a JCache provider of its own. -->
    <profile>
      <id>jcache</id>
      <properties>
        <!-- A JVM has one JCache manager, which two contexts cannot share. -->
        <reuseForks>false</reuseForks>
      </properties>
      <dependencies>
        <dependency>
          <groupId>com.github.ben-manes.caffeine</groupId>
          <artifactId>jcache</artifactId>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
