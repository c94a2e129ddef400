package io.delayqueue.internal.spring.transaction;

import io.delayqueue.spring.DelayQueueAutoConfiguration;
import io.delayqueue.spring.transaction.TransactionAutoConfiguration;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.Banner;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.annotation.EnableTransactionManagement;

/** Test application with an {@code orders} table in H2. Not a {@code @Component}, so other tests' scans skip it. */
@EnableTransactionManagement
@ImportAutoConfiguration({DelayQueueAutoConfiguration.class, TransactionAutoConfiguration.class})
class ShopApplication {

    static SpringApplicationBuilder createBuilder(String redisAddress) {
        return new SpringApplicationBuilder(ShopApplication.class)
                .web(WebApplicationType.NONE)
                .bannerMode(Banner.Mode.OFF)
                .properties(
                        "shop.redis=" + redisAddress,
                        "shop.database=jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1",
                        "delayqueue.key-prefix=" + UUID.randomUUID());
    }

    @Bean(destroyMethod = "shutdown")
    RedissonClient redisson(@Value("${shop.redis}") String address) {
        Config config = new Config();
        config.useSingleServer().setAddress(address).setConnectionMinimumIdleSize(1);
        return Redisson.create(config);
    }

    @Bean
    DataSource dataSource(@Value("${shop.database}") String url) {
        return new DriverManagerDataSource(url);
    }

    @Bean
    JdbcTransactionManager transactionManager(DataSource dataSource) {
        return new CommitHookTransactionManager(dataSource);
    }

    @Bean
    OrderRepository orderRepository(DataSource dataSource) {
        JdbcTemplate jdbc = new JdbcTemplate(dataSource);
        jdbc.execute("create table if not exists orders (id varchar primary key)");
        return new OrderRepository(jdbc);
    }

    record OrderRepository(JdbcTemplate jdbc) {

        void insert(String id) {
            jdbc.update("insert into orders values (?)", id);
        }

        List<String> findAllIds() {
            return jdbc.queryForList("select id from orders order by id", String.class);
        }
    }
}
