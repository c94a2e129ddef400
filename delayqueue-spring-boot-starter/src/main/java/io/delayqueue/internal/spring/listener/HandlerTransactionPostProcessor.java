package io.delayqueue.internal.spring.listener;

import java.io.Serializable;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import lombok.RequiredArgsConstructor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionExecution;
import org.springframework.transaction.TransactionExecutionListener;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.interceptor.TransactionAspectSupport;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;

/**
 * Connects the application's transaction managers and transaction advice to {@link AttemptTransactions}. On a thread
 * that runs no attempt, both hooks have no effect.
 */
@RequiredArgsConstructor
public final class HandlerTransactionPostProcessor implements BeanPostProcessor, SmartInitializingSingleton {

    private final ConfigurableListableBeanFactory beanFactory;

    @Override
    public Object postProcessAfterInitialization(Object bean, String beanName) {
        for (Object layer = bean; layer != null; layer = AopProxyUtils.getSingletonTarget(layer)) {
            addListener(layer);
            // The advice of a handler's proxy need not be a bean.
            if (layer instanceof Advised proxy
                    && HandlerDeclarations.isPresentOn(AopProxyUtils.ultimateTargetClass(proxy))) {
                for (Advisor advisor : proxy.getAdvisors()) {
                    if (advisor.getAdvice() instanceof TransactionAspectSupport advice) {
                        decorateAttributeSource(advice);
                    }
                }
                AsyncAttemptAdvice.addTo(proxy);
            }
        }
        return bean;
    }

    /** Covers the beans that were created before this post-processor, and those of parent contexts. */
    @Override
    public void afterSingletonsInstantiated() {
        BeanFactoryUtils.beansOfTypeIncludingAncestors(beanFactory, TransactionAspectSupport.class, false, false)
                .values()
                .forEach(HandlerTransactionPostProcessor::decorateAttributeSource);
        for (BeanFactory level = beanFactory;
                level instanceof ConfigurableListableBeanFactory factory;
                level = factory.getParentBeanFactory()) {
            for (String name : factory.getBeanNamesForType(PlatformTransactionManager.class, false, false)) {
                // getSingleton does not instantiate a lazy bean.
                addListener(factory.getSingleton(name));
            }
        }
    }

    private static void decorateAttributeSource(TransactionAspectSupport advice) {
        TransactionAttributeSource source = advice.getTransactionAttributeSource();
        if (source != null && !(source instanceof AttemptAwareAttributeSource)) {
            advice.setTransactionAttributeSource(new AttemptAwareAttributeSource(source));
        }
        addListener(advice.getTransactionManager());
    }

    private static void addListener(@Nullable Object candidate) {
        if (candidate instanceof AbstractPlatformTransactionManager manager
                && !(candidate instanceof Advised)
                && manager.getTransactionExecutionListeners().stream().noneMatch(AttemptListener.class::isInstance)) {
            // A copy, since the application's own collection may be immutable.
            List<TransactionExecutionListener> listeners = new ArrayList<>(manager.getTransactionExecutionListeners());
            // First, so that no other listener sees the start of a commit that this one rejects.
            listeners.add(0, new AttemptListener(manager));
            manager.setTransactionExecutionListeners(listeners);
        }
    }

    @SuppressWarnings("serial") // Serializable if its delegate is, as TransactionInterceptor requires.
    private record AttemptAwareAttributeSource(TransactionAttributeSource delegate)
            implements TransactionAttributeSource, Serializable {

        @Override
        public boolean isCandidateClass(Class<?> targetClass) {
            return delegate.isCandidateClass(targetClass);
        }

        @Override
        public boolean hasTransactionAttribute(Method method, @Nullable Class<?> targetClass) {
            return delegate.hasTransactionAttribute(method, targetClass);
        }

        @Override
        public @Nullable TransactionAttribute getTransactionAttribute(Method method, @Nullable Class<?> targetClass) {
            TransactionAttribute attribute = delegate.getTransactionAttribute(method, targetClass);
            AttemptTransactions transactions = AttemptTransactions.getCurrent();
            return attribute == null || transactions == null || targetClass == null
                    ? attribute
                    : transactions.resolveAttribute(delegate, method, targetClass, attribute);
        }
    }

    private record AttemptListener(PlatformTransactionManager manager) implements TransactionExecutionListener {

        @Override
        public void afterBegin(TransactionExecution transaction, @Nullable Throwable failure) {
            AttemptTransactions transactions = AttemptTransactions.getCurrent();
            // A savepoint is not tracked, because it ends with its enclosing transaction.
            if (transactions != null
                    && transaction.isNewTransaction()
                    && transaction instanceof TransactionStatus status) {
                transactions.afterBegin(manager, status, failure == null);
            }
        }

        @Override
        public void beforeCommit(TransactionExecution transaction) {
            AttemptTransactions transactions = AttemptTransactions.getCurrent();
            if (transactions != null) {
                transactions.beforeCommit(transaction);
            }
        }

        @Override
        public void beforeRollback(TransactionExecution transaction) {
            AttemptTransactions transactions = AttemptTransactions.getCurrent();
            if (transactions != null) {
                transactions.beforeRollback(transaction);
            }
        }

        @Override
        public void afterCommit(TransactionExecution transaction, @Nullable Throwable failure) {
            afterCompletion(transaction);
        }

        @Override
        public void afterRollback(TransactionExecution transaction, @Nullable Throwable failure) {
            afterCompletion(transaction);
        }

        private static void afterCompletion(TransactionExecution transaction) {
            AttemptTransactions transactions = AttemptTransactions.getCurrent();
            if (transactions != null) {
                transactions.afterCompletion(transaction);
            }
        }
    }
}
