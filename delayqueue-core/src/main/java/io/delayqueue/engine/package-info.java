/** Assembles the producer, consumers and store; the entry point for applications without Spring. */
@NullMarked
package io.delayqueue.engine;

import org.jspecify.annotations.NullMarked;
