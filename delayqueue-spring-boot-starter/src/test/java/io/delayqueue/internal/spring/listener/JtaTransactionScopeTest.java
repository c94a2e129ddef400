package io.delayqueue.internal.spring.listener;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.arjuna.ats.arjuna.common.arjPropertyManager;
import com.arjuna.ats.internal.arjuna.objectstore.VolatileStore;
import jakarta.transaction.Status;
import jakarta.transaction.Transaction;
import jakarta.transaction.TransactionManager;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.support.StaticListableBeanFactory;
import org.springframework.transaction.jta.JtaTransactionManager;

class JtaTransactionScopeTest {

    @Test
    void transactionBegunWithoutSpringIsRolledBackAndFailsAttempt() throws Exception {
        // These settings prevent Narayana from writing files and from listening on a port.
        arjPropertyManager.getObjectStoreEnvironmentBean().setObjectStoreType(VolatileStore.class.getName());
        arjPropertyManager.getCoordinatorEnvironmentBean().setTransactionStatusManagerEnable(false);
        TransactionManager jta = com.arjuna.ats.jta.TransactionManager.transactionManager();
        ThreadLocalResetInterceptor interceptor = new ThreadLocalResetInterceptor(
                new StaticListableBeanFactory(Map.of("transactionManager", new JtaTransactionManager(jta))));
        List<Transaction> transactions = new ArrayList<>();

        assertThatIllegalStateException()
                .isThrownBy(() -> interceptor.aroundHandler("q", null, () -> {
                    jta.begin();
                    transactions.add(jta.getTransaction());
                }))
                .withMessageContaining("did not commit or roll it back");

        assertThat(jta.getStatus()).isEqualTo(Status.STATUS_NO_TRANSACTION);
        assertThat(transactions.get(0).getStatus()).isEqualTo(Status.STATUS_ROLLEDBACK);
    }
}
