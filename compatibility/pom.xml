<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.delayqueue</groupId>
    <artifactId>delayqueue-parent</artifactId>
    <version>0.3.0</version>
  </parent>

  <artifactId>delayqueue-compatibility</artifactId>
  <packaging>pom</packaging>
  <description>Only formats and lints the applications below, which know nothing of this build.</description>

  <properties>
    <unpublished>true</unpublished>
  </properties>

  <build>
    <plugins>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <configuration>
          <java>
            <includes>
              <include>*/src/**/*.java</include>
            </includes>
          </java>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-checkstyle-plugin</artifactId>
        <configuration>
          <sourceDirectories>
            <directory>${project.basedir}/existing-app/src</directory>
            <directory>${project.basedir}/gson-app/src</directory>
            <directory>${project.basedir}/plain-java/src</directory>
            <directory>${project.basedir}/spring-app/src</directory>
            <directory>${project.basedir}/tenant-app/src</directory>
          </sourceDirectories>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
