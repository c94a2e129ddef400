package io.delayqueue.spring;

import static com.tngtech.archunit.base.DescribedPredicate.alwaysTrue;
import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.delayqueue.internal.consumer.execution.HandlerDefinition;
import io.delayqueue.internal.consumer.execution.HandlerInvoker;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Configuration;

/** Enforces the starter's package layout and the direction of its dependencies. */
class ArchitectureTest {

    private static final JavaClasses STARTER_CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.delayqueue.spring", "io.delayqueue.internal.spring");

    /** The composition root, which may depend on every package of the starter. */
    private static final DescribedPredicate<JavaClass> AUTO_CONFIGURATIONS =
            describe("auto-configurations and their nested configurations", ArchitectureTest::isAutoConfiguration);

    private static boolean isAutoConfiguration(JavaClass type) {
        return type.isAnnotatedWith(AutoConfiguration.class)
                || (type.isAnnotatedWith(Configuration.class)
                        && type.getEnclosingClass()
                                .filter(ArchitectureTest::isAutoConfiguration)
                                .isPresent());
    }

    @Test
    void packagesMatchLayout() {
        assertThat(STARTER_CLASSES.stream().map(JavaClass::getPackageName).distinct())
                .containsExactlyInAnyOrder(
                        "io.delayqueue.spring",
                        "io.delayqueue.spring.admin",
                        "io.delayqueue.spring.feed",
                        "io.delayqueue.spring.telemetry",
                        "io.delayqueue.spring.transaction",
                        "io.delayqueue.internal.spring.actuator",
                        "io.delayqueue.internal.spring.client",
                        "io.delayqueue.internal.spring.listener",
                        "io.delayqueue.internal.spring.recurring",
                        "io.delayqueue.internal.spring.settings",
                        "io.delayqueue.internal.spring.support",
                        "io.delayqueue.internal.spring.telemetry",
                        "io.delayqueue.internal.spring.transaction",
                        "io.delayqueue.internal.spring.transaction.log");
    }

    @Test
    void publicPackagesContainOnlyAnnotationsPublicTypesAndAutoConfigurations() {
        assertThat(
                        STARTER_CLASSES
                                .that(resideInAPackage("io.delayqueue.spring..").and(not(AUTO_CONFIGURATIONS)))
                                .stream()
                                .filter(type -> !type.getSimpleName().equals("package-info"))
                                .map(JavaClass::getName))
                .containsExactlyInAnyOrder(
                        DelayQueueDeadListener.class.getName(),
                        DelayQueueListener.class.getName(),
                        EngineCustomizer.class.getName(),
                        QueueCode.class.getName(),
                        ReactiveDelayQueueService.class.getName(),
                        Recurring.class.getName());
    }

    @Test
    void onlyAutoConfigurationsDependOnAutoConfigurations() {
        noClasses()
                .that(not(AUTO_CONFIGURATIONS))
                .should()
                .dependOnClassesThat(AUTO_CONFIGURATIONS)
                .check(STARTER_CLASSES);
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("io.delayqueue.(**)")
                .should()
                .beFreeOfCycles()
                .ignoreDependency(AUTO_CONFIGURATIONS, alwaysTrue())
                .check(STARTER_CLASSES);
    }

    @Test
    void onlyDependenciesBetweenInternalPackagesAreToSupportAndFromListenerToSettings() {
        slices().matching("io.delayqueue.internal.spring.(*)..")
                .should()
                .notDependOnEachOther()
                .ignoreDependency(AUTO_CONFIGURATIONS, alwaysTrue())
                .ignoreDependency(alwaysTrue(), resideInAPackage("..spring.support"))
                .ignoreDependency(resideInAPackage("..spring.listener"), resideInAPackage("..spring.settings"))
                .check(STARTER_CLASSES);
    }

    @Test
    void starterUsesOnlyHandlerContractOfProducerTransactionAndConsumerPackages() {
        noClasses()
                .should()
                .dependOnClassesThat(resideInAnyPackage(
                                "io.delayqueue.internal.producer..",
                                "io.delayqueue.internal.transaction..",
                                "io.delayqueue.internal.consumer..")
                        .and(not(belongToAnyOf(HandlerDefinition.class, HandlerInvoker.class))))
                .check(STARTER_CLASSES);
    }

    /** An application with the starter may have no jackson-databind. */
    @Test
    void onlyCodecFactoryUsesJacksonDatabind() {
        noClasses()
                .that()
                .haveNameNotMatching(".*PayloadCodecFactory\\$Jackson.Support")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("..jackson.databind..")
                .check(STARTER_CLASSES);
    }
}
