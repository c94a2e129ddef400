package com.example.tenants;

import java.util.function.Supplier;
import org.slf4j.MDC;

/** The calling thread's tenant. */
public final class TenantContext {
    private static final String MDC_KEY = "tenant";

    private TenantContext() {}

    /** Returns null if the thread has no tenant. */
    public static String getTenant() {
        return MDC.get(MDC_KEY);
    }

    public static void runAsTenant(String tenant, Runnable action) {
        try (var mdcScope = MDC.putCloseable(MDC_KEY, tenant)) {
            action.run();
        }
    }

    public static <T> T callAsTenant(String tenant, Supplier<T> action) {
        try (var mdcScope = MDC.putCloseable(MDC_KEY, tenant)) {
            return action.get();
        }
    }
}
