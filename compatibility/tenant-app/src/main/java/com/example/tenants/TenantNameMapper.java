package com.example.tenants;

import org.redisson.config.NameMapper;

/** Prefixes each key with the calling thread's tenant, as multi-tenant frameworks do. */
final class TenantNameMapper implements NameMapper {
    @Override
    public String map(String name) {
        return getPrefix() + name;
    }

    @Override
    public String unmap(String name) {
        String prefix = getPrefix();
        return name.startsWith(prefix) ? name.substring(prefix.length()) : name;
    }

    private static String getPrefix() {
        String tenant = TenantContext.getTenant();
        return tenant == null ? "" : tenant + ":";
    }
}
