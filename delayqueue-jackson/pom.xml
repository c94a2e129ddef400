<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.delayqueue</groupId>
    <artifactId>delayqueue-parent</artifactId>
    <version>0.3.0</version>
  </parent>

  <artifactId>delayqueue-jackson</artifactId>
  <name>delayqueue-jackson</name>
  <description>A relocated copy of jackson-databind and its modules, which the starter uses if the application has none.</description>

  <properties>
    <!-- The minor version of Boot 3.5.0. The application supplies jackson-core and jackson-annotations, and databind fails on older ones. -->
    <bundled-jackson.version>2.19.4</bundled-jackson.version>
  </properties>

  <!-- All are optional, so that none is transitive. -->
  <dependencies>
    <dependency>
      <groupId>io.delayqueue</groupId>
      <artifactId>delayqueue-core</artifactId>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.core</groupId>
      <artifactId>jackson-databind</artifactId>
      <version>${bundled-jackson.version}</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.datatype</groupId>
      <artifactId>jackson-datatype-jsr310</artifactId>
      <version>${bundled-jackson.version}</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.datatype</groupId>
      <artifactId>jackson-datatype-jdk8</artifactId>
      <version>${bundled-jackson.version}</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>com.fasterxml.jackson.module</groupId>
      <artifactId>jackson-module-parameter-names</artifactId>
      <version>${bundled-jackson.version}</version>
      <optional>true</optional>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <!-- Otherwise a second build would shade the shaded jar. -->
          <forceCreation>true</forceCreation>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
        <configuration>
          <!-- The only package is internal, but a release needs a Javadoc jar. -->
          <excludePackageNames>none</excludePackageNames>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <configuration>
          <createDependencyReducedPom>false</createDependencyReducedPom>
          <filters>
            <filter>
              <artifact>io.delayqueue:delayqueue-core</artifact>
              <includes>
                <include>io/delayqueue/internal/json/jackson2/**</include>
              </includes>
            </filter>
            <filter>
              <artifact>com.fasterxml.jackson.*:*</artifact>
              <!-- Omits the service files, through which a mapper of the application would find the modules. -->
              <includes>
                <include>com/**</include>
                <include>META-INF/LICENSE</include>
                <include>META-INF/NOTICE</include>
              </includes>
            </filter>
          </filters>
        </configuration>
        <!-- JacksonClasspath in delayqueue-core has the two package prefixes. -->
        <executions>
          <!-- For an application without jackson-databind. -->
          <execution>
            <id>databind</id>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <artifactSet>
                <includes>
                  <include>io.delayqueue:delayqueue-core</include>
                  <include>com.fasterxml.jackson.core:jackson-databind</include>
                  <include>com.fasterxml.jackson.datatype:jackson-datatype-jsr310</include>
                  <include>com.fasterxml.jackson.datatype:jackson-datatype-jdk8</include>
                  <include>com.fasterxml.jackson.module:jackson-module-parameter-names</include>
                </includes>
              </artifactSet>
              <relocations>
                <relocation>
                  <pattern>io.delayqueue.internal.json.jackson2</pattern>
                  <shadedPattern>io.delayqueue.internal.shaded.adapter</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>com.fasterxml.jackson.databind</pattern>
                  <shadedPattern>io.delayqueue.internal.shaded.com.fasterxml.jackson.databind</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>com.fasterxml.jackson.datatype</pattern>
                  <shadedPattern>io.delayqueue.internal.shaded.com.fasterxml.jackson.datatype</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>com.fasterxml.jackson.module</pattern>
                  <shadedPattern>io.delayqueue.internal.shaded.com.fasterxml.jackson.module</shadedPattern>
                </relocation>
              </relocations>
            </configuration>
          </execution>
          <!-- For an application that has jackson-databind without these modules. This copy links against that databind. -->
          <execution>
            <id>modules</id>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <artifactSet>
                <includes>
                  <include>com.fasterxml.jackson.datatype:jackson-datatype-jsr310</include>
                  <include>com.fasterxml.jackson.datatype:jackson-datatype-jdk8</include>
                  <include>com.fasterxml.jackson.module:jackson-module-parameter-names</include>
                </includes>
              </artifactSet>
              <relocations>
                <relocation>
                  <pattern>com.fasterxml.jackson.datatype</pattern>
                  <shadedPattern>io.delayqueue.internal.shaded.modules.com.fasterxml.jackson.datatype</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>com.fasterxml.jackson.module</pattern>
                  <shadedPattern>io.delayqueue.internal.shaded.modules.com.fasterxml.jackson.module</shadedPattern>
                </relocation>
              </relocations>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
