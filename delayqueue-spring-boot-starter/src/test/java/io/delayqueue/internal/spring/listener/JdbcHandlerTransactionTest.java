package io.delayqueue.internal.spring.listener;

import javax.sql.DataSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;

/** Runs the contract with a JDBC transaction manager and class proxies. */
class JdbcHandlerTransactionTest extends HandlerTransactionContract {

    @EnableTransactionManagement(proxyTargetClass = true)
    static class JdbcConfiguration {
        @Bean
        PlatformTransactionManager transactionManager(DataSource dataSource) {
            return new JdbcTransactionManager(dataSource);
        }
    }

    @Override
    Class<?> getConfigurationClass() {
        return JdbcConfiguration.class;
    }

    @Override
    PlatformTransactionManager createManagerThatIsNoBean(ConfigurableApplicationContext context) {
        return new JdbcTransactionManager(context.getBean(DataSource.class));
    }
}
