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
  <artifactId>tenant-app</artifactId>
  <version>1</version>
  <description>A multi-tenant application with its own Redisson client. Its tests must also pass once it adds the starter.</description>

  <properties>
    <library.version>0.3.0</library.version>
    <mybatis-starter.version>4.1.0</mybatis-starter.version>
    <redisson.version>4.8.0</redisson.version>
    <tests.excluded>**/added/**</tests.excluded>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.mybatis.spring.boot</groupId>
      <artifactId>mybatis-spring-boot-starter</artifactId>
      <version>${mybatis-starter.version}</version>
    </dependency>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-flyway</artifactId>
    </dependency>
    <dependency>
      <groupId>org.redisson</groupId>
      <artifactId>redisson</artifactId>
      <version>${redisson.version}</version>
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
    <!-- Starts a Redis for the tests, and brings no other library. -->
    <dependency>
      <groupId>io.delayqueue</groupId>
      <artifactId>delayqueue-testbed</artifactId>
      <version>${library.version}</version>
      <scope>test</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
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
    <!-- Adds the starter, and the beans and tests in the package "added", which use it. -->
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
      </dependencies>
    </profile>
  </profiles>
</project>
