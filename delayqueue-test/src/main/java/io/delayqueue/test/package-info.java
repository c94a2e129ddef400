/**
 * Support for testing delayed messages without Redis or sleeps. Start with
 * {@link io.delayqueue.test.AutoConfigureDelayQueueTester}.
 */
@NullMarked
package io.delayqueue.test;

import org.jspecify.annotations.NullMarked;
