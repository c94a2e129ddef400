package io.delayqueue.spring.transaction;

import io.delayqueue.DelayQueueService;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.spring.settings.SettingsResolver;
import io.delayqueue.internal.spring.transaction.DelayQueueTransactionExecutionListener;
import io.delayqueue.internal.spring.transaction.ExternalTransactionProvider;
import io.delayqueue.internal.spring.transaction.JtaTransactionProvider;
import io.delayqueue.internal.spring.transaction.ReactiveCallRouter;
import io.delayqueue.internal.spring.transaction.ReactiveTransactionRouter;
import io.delayqueue.internal.spring.transaction.TransactionAwareDelayQueueService;
import io.delayqueue.internal.spring.transaction.log.TransactionLogs;
import io.delayqueue.spring.DelayQueueAutoConfiguration;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBooleanProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.sql.init.dependency.DependsOnDatabaseInitialization;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.transaction.ReactiveTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Configures the transaction-aware service. {@link DelayQueueEngine#service()} remains non-transactional. */
@AutoConfiguration(before = DelayQueueAutoConfiguration.class)
@ConditionalOnClass(TransactionSynchronizationManager.class)
@ConditionalOnBooleanProperty(
        name = {"delayqueue.enabled", "delayqueue.transactions.enabled"},
        matchIfMissing = true)
public final class TransactionAutoConfiguration {

    @Bean
    @ConditionalOnMissingBean
    DelayQueueService delayQueueService(
            DelayQueueEngine engine,
            SettingsResolver settingsResolver,
            TransactionLogs transactionLogs,
            ObjectProvider<ExternalTransactionProvider> externalTransactionProvider,
            ListableBeanFactory beanFactory) {
        // Compares bean definitions, since creating a manager here could cause a circular reference.
        boolean hasReactiveTransactionManager = BeanFactoryUtils.beanNamesForTypeIncludingAncestors(
                                beanFactory, ReactiveTransactionManager.class, true, false)
                        .length
                > 0;
        return createService(
                engine, settingsResolver, transactionLogs, externalTransactionProvider, hasReactiveTransactionManager);
    }

    private static TransactionAwareDelayQueueService createService(
            DelayQueueEngine engine,
            SettingsResolver settingsResolver,
            TransactionLogs transactionLogs,
            ObjectProvider<ExternalTransactionProvider> externalTransactionProvider,
            boolean hasReactiveTransactionManager) {
        return new TransactionAwareDelayQueueService(
                engine,
                settingsResolver.getInDoubtAfter(),
                transactionLogs,
                externalTransactionProvider.getIfAvailable(() -> () -> null),
                hasReactiveTransactionManager);
    }

    @Bean
    TransactionLogs delayQueueTransactionLogs(
            DelayQueueEngine engine, SettingsResolver settingsResolver, ListableBeanFactory beanFactory) {
        return new TransactionLogs(
                settingsResolver.getProperties().getTransactions().getLogTable(), engine, beanFactory);
    }

    /**
     * Runs schema migrations before the log's check even under lazy initialization, which exempts this type of bean. On
     * {@link TransactionLogs} itself, the dependency would be circular for a migration that uses the service.
     */
    @Bean
    @ConditionalOnProperty("delayqueue.transactions.log-table")
    @DependsOnDatabaseInitialization
    SmartInitializingSingleton delayQueueDatabaseInitializationTrigger() {
        return () -> {};
    }

    @Bean
    static DelayQueueTransactionExecutionListener.RegistrationPostProcessor delayQueueTransactionListenerInstaller() {
        return new DelayQueueTransactionExecutionListener.RegistrationPostProcessor();
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "reactor.core.publisher.Mono")
    static class ReactiveConfiguration {

        // It has a service of its own, since the application may have replaced or decorated that bean.
        @Bean
        ReactiveCallRouter delayQueueReactiveCallRouter(
                DelayQueueEngine engine,
                SettingsResolver settingsResolver,
                TransactionLogs transactionLogs,
                ObjectProvider<ExternalTransactionProvider> externalTransactionProvider) {
            return new ReactiveTransactionRouter(
                    engine,
                    settingsResolver.getInDoubtAfter(),
                    transactionLogs,
                    createService(engine, settingsResolver, transactionLogs, externalTransactionProvider, false));
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "jakarta.transaction.Transaction")
    static class JtaConfiguration {

        @Bean
        static JtaTransactionProvider delayQueueJtaTransactionProvider() {
            return new JtaTransactionProvider();
        }
    }
}
