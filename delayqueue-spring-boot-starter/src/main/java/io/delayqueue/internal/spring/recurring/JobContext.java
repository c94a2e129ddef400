package io.delayqueue.internal.spring.recurring;

import io.delayqueue.DelayQueueAdmin;
import io.delayqueue.DelayQueueService;
import io.delayqueue.admin.StoreAdmin;
import io.delayqueue.engine.DelayQueueEngine;
import io.delayqueue.internal.engine.Engine;
import io.delayqueue.internal.redis.RedisQueueStore;
import io.delayqueue.internal.store.RecurringRuleRegistry;
import io.delayqueue.internal.store.Store;
import io.delayqueue.internal.support.JobStatusRegistry;
import java.time.Instant;

/** The collaborators that the reconcilers of one instance share. */
record JobContext(
        Store store,
        RecurringRuleRegistry registry,
        DelayQueueService service,
        DelayQueueAdmin admin,
        JobStatusRegistry statuses) {

    static JobContext of(RedisQueueStore store, DelayQueueEngine engine) {
        return new JobContext(
                store,
                store.createRecurringRuleRegistry(),
                engine.service(),
                new StoreAdmin(store.createAdminStore()),
                Engine.unwrap(engine).getJobStatuses());
    }

    Instant getCurrentTime() {
        return Instant.ofEpochMilli(store.currentTimeMillis());
    }
}
