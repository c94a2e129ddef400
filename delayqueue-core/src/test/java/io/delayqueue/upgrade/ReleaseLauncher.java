package io.delayqueue.upgrade;

import io.delayqueue.testbed.ChildJvm;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import java.util.jar.JarFile;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Runs a main class of this package in a child JVM, on the core jar of an earlier release. {@code scripts/lib/api.sh}
 * builds that jar from git; the system property {@code release.jars} names its directory.
 */
final class ReleaseLauncher {

    static final String JARS_DIRECTORY_PROPERTY = "release.jars";

    private final Class<?> mainClass;
    private final String classPath;

    /** Compiles {@code mainClass} against the release's jar, so the class may use only API that the release has. */
    ReleaseLauncher(Class<?> mainClass) throws IOException {
        this.mainClass = mainClass;
        Path classesDirectory = Files.createDirectories(Path.of("target", "release-classes"));
        Stream<String> libraries = Stream.of(
                        System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> entry.endsWith(".jar") || entry.endsWith("test-classpath"))
                .filter(entry -> !Path.of(entry).getFileName().toString().startsWith("delayqueue-"));
        classPath = Stream.concat(Stream.of(classesDirectory.toString(), getJarPath()), libraries)
                .collect(Collectors.joining(File.pathSeparator));
        String sourcePath = "src/test/java/" + mainClass.getName().replace('.', '/') + ".java";
        int exitCode = ToolProvider.findFirst("javac")
                .orElseThrow()
                .run(
                        System.out,
                        System.err,
                        "-proc:none",
                        "-cp",
                        classPath,
                        "-d",
                        classesDirectory.toString(),
                        sourcePath);
        if (exitCode != 0) {
            throw new IllegalStateException(sourcePath + " does not compile against " + getJarPath());
        }
    }

    static String getJarPath() {
        return Path.of(System.getProperty(JARS_DIRECTORY_PROPERTY), "delayqueue-core.jar")
                .toString();
    }

    /** Returns the release's Maven version, such as {@code 0.1.0}. */
    static String readVersion() throws IOException {
        try (JarFile jar = new JarFile(getJarPath())) {
            Properties properties = new Properties();
            properties.load(
                    jar.getInputStream(jar.getEntry("META-INF/maven/io.delayqueue/delayqueue-core/pom.properties")));
            return properties.getProperty("version");
        }
    }

    ChildJvm startJvm(List<String> jvmOptions, String... arguments) {
        return ChildJvm.start(classPath, jvmOptions, mainClass, arguments);
    }
}
