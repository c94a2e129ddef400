package io.delayqueue.internal.spring.transaction;

import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import jakarta.validation.constraints.Email;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Defers its SQL statements until the commit, when the transaction's messages are already held (prepared) in Redis. */
interface AccountRepository {

    void insert(String id, String email);

    void update(String id, String email);

    record JdbcAccountRepository(JdbcTemplate jdbc) implements AccountRepository {

        @Override
        public void insert(String id, String email) {
            runBeforeCommit(() -> jdbc.update("insert into account values (?, ?)", id, email));
        }

        @Override
        public void update(String id, String email) {
            runBeforeCommit(() -> jdbc.update("update account set email = ? where id = ?", email, id));
        }

        private static void runBeforeCommit(Runnable write) {
            TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
                @Override
                public void beforeCommit(boolean readOnly) {
                    write.run();
                }
            });
        }
    }

    record HibernateAccountRepository(EntityManager entityManager) implements AccountRepository {

        HibernateAccountRepository(EntityManagerFactory factory) {
            this(SharedEntityManagerCreator.createSharedEntityManager(factory));
        }

        static EntityManagerFactory createEntityManagerFactory(DataSource dataSource) {
            LocalContainerEntityManagerFactoryBean factoryBean = new LocalContainerEntityManagerFactoryBean();
            factoryBean.setDataSource(dataSource);
            factoryBean.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
            factoryBean.setManagedTypes(PersistenceManagedTypes.of(Account.class.getName()));
            factoryBean.afterPropertiesSet();
            return factoryBean.getObject();
        }

        @Override
        public void insert(String id, String email) {
            Account account = new Account();
            account.id = id;
            account.email = email;
            entityManager.persist(account);
        }

        @Override
        public void update(String id, String email) {
            entityManager.find(Account.class, id).email = email;
        }
    }

    @Entity
    @Table(name = "account")
    class Account {
        @Id
        String id;

        @Email
        String email;
    }
}
