/** Detects offline devices with a timeout message that each heartbeat replaces. */
@NullMarked
package io.delayqueue.sample.heartbeat;

import org.jspecify.annotations.NullMarked;
