/** The implementation of {@code DelayQueueAdmin}, which applications without Spring construct directly. */
@NullMarked
package io.delayqueue.admin;

import org.jspecify.annotations.NullMarked;
