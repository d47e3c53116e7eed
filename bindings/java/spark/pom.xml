<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>sdfuse</groupId>
    <artifactId>sdfuse-parent</artifactId>
    <version>${revision}</version>
  </parent>
  <artifactId>sdfuse-spark</artifactId>

  <properties>
    <spark.home>${project.build.directory}/spark-home</spark.home>
  </properties>

  <dependencies>
    <dependency>
      <groupId>sdfuse</groupId>
      <artifactId>sdfuse</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.13</artifactId>
      <version>4.0.1</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>${sdfuse.root}</directory>
        <targetPath>META-INF</targetPath>
        <includes>
          <include>LICENSE</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>-XX:TieredStopAtLevel=1 -XX:+UseSerialGC --add-opens=java.base/sun.nio.ch=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED --add-opens=java.base/java.lang.invoke=ALL-UNNAMED</argLine>
          <!-- The executors get the tests' class path. -->
          <useManifestOnlyJar>false</useManifestOnlyJar>
          <!-- The manual's examples read and write files there. -->
          <workingDirectory>${project.build.directory}</workingDirectory>
          <environmentVariables>
            <SPARK_HOME>${spark.home}</SPARK_HOME>
            <SPARK_LOCAL_HOSTNAME>localhost</SPARK_LOCAL_HOSTNAME>
            <SPARK_LOCAL_IP>127.0.0.1</SPARK_LOCAL_IP>
            <SPARK_SCALA_VERSION>2.13</SPARK_SCALA_VERSION>
          </environmentVariables>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
