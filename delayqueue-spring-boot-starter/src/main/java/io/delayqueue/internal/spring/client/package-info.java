/** Selects the application's Redisson client, or creates one. */
@NullMarked
package io.delayqueue.internal.spring.client;

import org.jspecify.annotations.NullMarked;
