/**
 * The fault harness. It injects faults into real producer and consumer JVMs and a real Redis, logs each write and
 * handler attempt to files, and checks those event logs against the delivery guarantees.
 */
@NullMarked
package io.delayqueue.chaos;

import org.jspecify.annotations.NullMarked;
