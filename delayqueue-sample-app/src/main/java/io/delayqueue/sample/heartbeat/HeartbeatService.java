package io.delayqueue.sample.heartbeat;

import io.delayqueue.DelayQueueHandler;
import io.delayqueue.DelayQueueService;
import io.delayqueue.DelayedMessage;
import io.delayqueue.Delivery;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
@RequiredArgsConstructor
class HeartbeatService implements DelayQueueHandler<HeartbeatService.Heartbeat> {

    private static final Duration HEARTBEAT_TIMEOUT = Duration.ofSeconds(10);

    private final JdbcClient jdbc;
    private final DelayQueueService delayQueue;

    record Heartbeat(String deviceId, UUID id) {}

    record Device(String id, boolean online) {}

    /** Marks the device online. Scheduling with {@code deviceId} as the id replaces the previous timeout message. */
    @Transactional
    Device recordHeartbeat(String deviceId) {
        Heartbeat heartbeat = new Heartbeat(deviceId, UUID.randomUUID());
        delayQueue.schedule(
                "heartbeat", DelayedMessage.of(heartbeat).id(deviceId).after(HEARTBEAT_TIMEOUT));
        jdbc.sql("merge into devices (id, heartbeat_id, online) values (?, ?, true)")
                .params(deviceId, heartbeat.id())
                .update();
        return new Device(deviceId, true);
    }

    @Override
    public String queueCode() {
        return "heartbeat";
    }

    /** Marks the device offline, unless a newer heartbeat has arrived since this message became due. */
    @Override
    public void execute(Heartbeat heartbeat, Delivery delivery) {
        jdbc.sql("update devices set online = false where id = ? and heartbeat_id = ?")
                .params(heartbeat.deviceId(), heartbeat.id())
                .update();
    }

    Optional<Device> findDevice(String deviceId) {
        return jdbc.sql("select id, online from devices where id = ?")
                .param(deviceId)
                .query(Device.class)
                .optional();
    }
}
