package io.delayqueue.chaos;

import io.delayqueue.testbed.ChildJvm;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A class data sharing archive, which shortens the start-up of later JVMs. A JVM that cannot use it ignores it. */
final class ClassDataArchive {

    /** Only jars can be archived, and the archived class path must be a prefix of the JVM's. */
    static final String CLASS_PATH = streamClassPath()
            .sorted(Comparator.comparing(entry -> !entry.endsWith(".jar")))
            .collect(Collectors.joining(File.pathSeparator));

    private final Path classListFile;
    private final Path archiveFile;

    ClassDataArchive(Path directory) {
        classListFile = directory.resolve("classes.txt");
        archiveFile = directory.resolve("classes.jsa");
    }

    /** Returns the option that makes a JVM list the classes for {@link #create}. */
    String getRecordingOption() {
        return "-XX:DumpLoadedClassList=" + classListFile;
    }

    /** Returns the option that makes a JVM use the archive, or the JDK's own until {@link #create} has been called. */
    String getSharingOption() {
        return Files.exists(archiveFile) ? "-XX:SharedArchiveFile=" + archiveFile : "-Xshare:auto";
    }

    /** Archives the classes that the recording JVM has loaded so far. */
    void create() {
        String jarPath = streamClassPath()
                .filter(entry -> entry.endsWith(".jar"))
                .collect(Collectors.joining(File.pathSeparator));
        List<String> options = List.of(
                "-Xshare:dump", "-XX:SharedClassListFile=" + classListFile, "-XX:SharedArchiveFile=" + archiveFile);
        try (ChildJvm jvm = ChildJvm.start(jarPath, options, SpringNodeMain.class)) {
            jvm.awaitExit();
        }
    }

    void delete() throws IOException {
        Files.deleteIfExists(archiveFile);
    }

    private static Stream<String> streamClassPath() {
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1));
    }
}
