package io.delayqueue.internal.spring.listener;

import io.delayqueue.DelayQueueInterceptor;
import io.delayqueue.Delivery;
import io.delayqueue.internal.spring.support.OptionalClass;
import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.context.i18n.LocaleContext;
import org.springframework.context.i18n.LocaleContextHolder;
import org.springframework.format.datetime.standard.DateTimeContext;
import org.springframework.format.datetime.standard.DateTimeContextHolder;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;

/**
 * Clears Spring's thread-local state (locale, request attributes, security context) before each handler invocation, and
 * discards what the handler leaves behind, including an open transaction. The previous values are restored afterwards.
 */
public final class ThreadLocalResetInterceptor implements DelayQueueInterceptor {

    private static final boolean TRANSACTIONS_PRESENT = OptionalClass.SPRING_TRANSACTIONS.isPresent();

    private final List<ThreadLocalScope> scopes =
            new ArrayList<>(List.of(ThreadLocalResetInterceptor::runWithoutLocaleContext));

    /** Isolates an invocation from one kind of thread-local state. */
    interface ThreadLocalScope {
        void runIsolated(Invocation invocation) throws Exception;
    }

    public ThreadLocalResetInterceptor(BeanFactory beanFactory) {
        if (OptionalClass.SPRING_WEB.isPresent()) {
            scopes.add(new RequestContextScope());
        }
        if (OptionalClass.SPRING_SECURITY.isPresent()) {
            scopes.add(new SecurityContextScope(beanFactory));
        }
        if (TRANSACTIONS_PRESENT && OptionalClass.JTA.isPresent()) {
            scopes.add(new JtaTransactionScope(beanFactory));
        }
    }

    @Override
    public void aroundHandler(String queueCode, Delivery delivery, Invocation invocation) throws Exception {
        runInScopes(0, TRANSACTIONS_PRESENT ? () -> AttemptTransactions.runAttempt(delivery, invocation) : invocation);
    }

    /** Needs no message's headers. The attempts of a batch are aborted together, so the first represents them all. */
    @Override
    public void aroundBatch(String queueCode, List<Delivery> deliveries, Invocation invocation) throws Exception {
        aroundHandler(queueCode, deliveries.get(0), invocation);
    }

    private void runInScopes(int scopeIndex, Invocation invocation) throws Exception {
        scopes.get(scopeIndex)
                .runIsolated(
                        scopeIndex + 1 == scopes.size() ? invocation : () -> runInScopes(scopeIndex + 1, invocation));
    }

    private static void runWithoutLocaleContext(Invocation invocation) throws Exception {
        LocaleContext previousLocaleContext = LocaleContextHolder.getLocaleContext();
        DateTimeContext previousDateTimeContext = DateTimeContextHolder.getDateTimeContext();
        if (previousLocaleContext != null || previousDateTimeContext != null) {
            LocaleContextHolder.resetLocaleContext();
            DateTimeContextHolder.resetDateTimeContext();
        }
        try {
            invocation.proceed();
        } finally {
            // Writing a ThreadLocal is slower than reading it, and is rarely necessary.
            if (previousLocaleContext != null || LocaleContextHolder.getLocaleContext() != null) {
                LocaleContextHolder.setLocaleContext(previousLocaleContext);
            }
            if (previousDateTimeContext != null || DateTimeContextHolder.getDateTimeContext() != null) {
                DateTimeContextHolder.setDateTimeContext(previousDateTimeContext);
            }
        }
    }

    private static final class RequestContextScope implements ThreadLocalScope {
        @Override
        public void runIsolated(Invocation invocation) throws Exception {
            RequestAttributes previousAttributes = RequestContextHolder.getRequestAttributes();
            if (previousAttributes != null) {
                RequestContextHolder.resetRequestAttributes();
            }
            try {
                invocation.proceed();
            } finally {
                if (previousAttributes != null || RequestContextHolder.getRequestAttributes() != null) {
                    RequestContextHolder.setRequestAttributes(previousAttributes);
                }
            }
        }
    }

    private static final class SecurityContextScope implements ThreadLocalScope {

        private final SingletonSupplier<List<SecurityContextHolderStrategy>> strategyBeans;

        SecurityContextScope(BeanFactory beanFactory) {
            strategyBeans =
                    SingletonSupplier.of(() -> beanFactory.getBeanProvider(SecurityContextHolderStrategy.class).stream()
                            .toList());
        }

        @Override
        public void runIsolated(Invocation invocation) throws Exception {
            Invocation wrappedInvocation = invocation;
            for (SecurityContextHolderStrategy strategy : strategyBeans.obtain()) {
                Invocation nextInvocation = wrappedInvocation;
                wrappedInvocation = () -> runWithEmptyContext(strategy, nextInvocation);
            }
            runWithEmptyContext(SecurityContextHolder.getContextHolderStrategy(), wrappedInvocation);
        }

        private static void runWithEmptyContext(SecurityContextHolderStrategy strategy, Invocation invocation)
                throws Exception {
            // The global strategy's context is shared by all threads, so it must not be replaced.
            if (strategy.getClass().getName().endsWith(".GlobalSecurityContextHolderStrategy")) {
                invocation.proceed();
                return;
            }
            SecurityContext previousContext = strategy.getContext();
            strategy.setContext(strategy.createEmptyContext());
            try {
                invocation.proceed();
            } finally {
                strategy.setContext(previousContext);
            }
        }
    }
}
