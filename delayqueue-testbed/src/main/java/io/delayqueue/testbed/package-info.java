/**
 * Real Redis and database servers, proxies and child JVMs for tests. Local servers listen on loopback only, and every
 * process is killed by {@code close()} or when this JVM exits.
 */
@NullMarked
package io.delayqueue.testbed;

import org.jspecify.annotations.NullMarked;
