package io.delayqueue.sample.heartbeat;

import io.delayqueue.sample.heartbeat.HeartbeatService.Device;
import lombok.RequiredArgsConstructor;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

@RestController
@RequiredArgsConstructor
final class DeviceController {

    private final HeartbeatService heartbeatService;

    @PostMapping("/devices/{id}/beat")
    Device recordHeartbeat(@PathVariable String id) {
        return heartbeatService.recordHeartbeat(id);
    }

    @GetMapping("/devices/{id}")
    Device getDevice(@PathVariable String id) {
        return heartbeatService
                .findDevice(id)
                .orElseThrow(
                        () -> new ResponseStatusException(HttpStatus.NOT_FOUND, "This device has sent no heartbeat."));
    }
}
