package com.example.tenants;

import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

@SpringBootApplication
public class TenantApplication {
    public static void main(String[] args) {
        SpringApplication.run(TenantApplication.class, args);
    }

    @Bean(destroyMethod = "shutdown")
    RedissonClient redisson(@Value("${app.redis-address}") String address) {
        Config config = new Config();
        config.useSingleServer().setAddress(address).setNameMapper(new TenantNameMapper());
        return Redisson.create(config);
    }
}
