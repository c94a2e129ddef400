package io.delayqueue;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.Map.entry;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    private static final JavaClasses CORE = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.delayqueue")
            .that(resideOutsideOfPackage("io.delayqueue.testbed"));

    private static final String API = "io.delayqueue";
    private static final String ENGINE_API = "io.delayqueue.engine";
    private static final String REDIS_API = "io.delayqueue.redis";
    private static final String FEED_API = "io.delayqueue.feed";
    private static final String ADMIN_API = "io.delayqueue.admin";
    private static final String JSON_API = "io.delayqueue.json";
    private static final String SUPPORT = "io.delayqueue.internal.support";
    private static final String RETRY = "io.delayqueue.internal.support.retry";
    private static final String RECURRENCE = "io.delayqueue.internal.recurrence";
    private static final String STORE = "io.delayqueue.internal.store";
    private static final String JSON = "io.delayqueue.internal.json..";
    private static final String EVENT = "io.delayqueue.internal.event";
    private static final String PRODUCER = "io.delayqueue.internal.producer";
    private static final String TRANSACTION = "io.delayqueue.internal.transaction";
    private static final String CONSUMER = "io.delayqueue.internal.consumer";
    private static final String EXECUTION = "io.delayqueue.internal.consumer.execution";
    private static final String REDIS = "io.delayqueue.internal.redis";
    private static final String CODEC = "io.delayqueue.internal.redis.codec";
    private static final String TRANSPORT = "io.delayqueue.internal.redis.transport";
    private static final String ADMIN = "io.delayqueue.internal.admin";
    private static final String FEED = "io.delayqueue.internal.feed..";
    private static final String ENGINE = "io.delayqueue.internal.engine";

    /** Every package of the module, with the other packages that it may use. Any package may use SUPPORT. */
    private static final Map<String, List<String>> ALLOWED_DEPENDENCIES = Map.ofEntries(
            entry(SUPPORT, List.of()),
            entry(RECURRENCE, List.of()),
            entry(API, List.of(RECURRENCE)),
            entry(STORE, List.of(API, RECURRENCE)),
            entry(RETRY, List.of(API, STORE)),
            entry(EVENT, List.of(API)),
            entry(JSON, List.of(API)),
            entry(JSON_API, List.of(API, JSON)),
            entry(PRODUCER, List.of(API, RECURRENCE, STORE, RETRY, EVENT, JSON)),
            entry(TRANSACTION, List.of(API, STORE, RETRY, PRODUCER)),
            entry(EXECUTION, List.of(API, RECURRENCE, STORE, EVENT)),
            entry(CONSUMER, List.of(API, STORE, RETRY, EXECUTION)),
            entry(CODEC, List.of(API, STORE)),
            entry(TRANSPORT, List.of(API, STORE, RETRY, CODEC)),
            entry(REDIS, List.of(API, STORE, RETRY, CODEC, TRANSPORT)),
            entry(REDIS_API, List.of(API, STORE, REDIS, TRANSPORT)),
            entry(ADMIN, List.of(API, STORE, RETRY)),
            entry(ADMIN_API, List.of(API, STORE, RETRY, ADMIN)),
            entry(FEED, List.of(API, STORE, RETRY, JSON, PRODUCER, REDIS)),
            entry(FEED_API, List.of(API, RETRY, PRODUCER, REDIS, REDIS_API, FEED)),
            entry(ENGINE, List.of(API, STORE, PRODUCER, EXECUTION, CONSUMER, FEED)),
            entry(
                    ENGINE_API,
                    List.of(
                            API,
                            STORE,
                            RETRY,
                            JSON,
                            JSON_API,
                            PRODUCER,
                            TRANSACTION,
                            EXECUTION,
                            CONSUMER,
                            FEED,
                            FEED_API,
                            ENGINE)));

    @Test
    void everyClassIsInListedPackage() {
        classes()
                .should()
                .resideInAnyPackage(ALLOWED_DEPENDENCIES.keySet().toArray(String[]::new))
                .check(CORE);
    }

    @Test
    void packagesUseOnlyAllowedDependencies() {
        ALLOWED_DEPENDENCIES.forEach((packageName, dependencies) -> {
            String[] allowed = Stream.concat(Stream.of(packageName, SUPPORT), dependencies.stream())
                    .toArray(String[]::new);
            noClasses()
                    .that()
                    .resideInAPackage(packageName)
                    .should()
                    .dependOnClassesThat(resideInAPackage("io.delayqueue..").and(resideOutsideOfPackages(allowed)))
                    .check(CORE);
        });
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("io.(**)").should().beFreeOfCycles().check(CORE);
    }

    @Test
    void storePackageContainsOnlyInterfacesAndValues() {
        classes()
                .that()
                .resideInAPackage(STORE)
                .and()
                .areTopLevelClasses()
                .and()
                .doNotHaveSimpleName("StoreHandle")
                .should()
                .beInterfaces()
                .orShould()
                .beRecords()
                .orShould()
                .beEnums()
                .orShould()
                .beAssignableTo(Throwable.class)
                .check(CORE);
    }

    @Test
    void onlyRedisStoreAndFeedsUseRedisson() {
        noClasses()
                .that()
                .resideOutsideOfPackages(REDIS_API, REDIS, TRANSPORT, FEED_API, FEED)
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.redisson..")
                .check(CORE);
    }

    @Test
    void redisStoreUsesRedissonInternalsOnlyInTransport() {
        noClasses()
                .that()
                .resideInAnyPackage(REDIS_API, REDIS)
                .should()
                .dependOnClassesThat(resideInAPackage("org.redisson..")
                        .and(resideOutsideOfPackages("org.redisson.api..", "org.redisson.config..")))
                .check(CORE);
    }

    /** An application with the starter may have no jackson-databind. */
    @Test
    void onlyVersionAdaptersUseJacksonDatabind() {
        noClasses()
                .that()
                .resideOutsideOfPackages(JSON_API, "..json.jackson2", "..json.jackson3")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..jackson.databind..")
                .check(CORE);
    }
}
