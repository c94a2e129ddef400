/** Binds service calls to Spring and JTA transactions. */
@NullMarked
package io.delayqueue.internal.spring.transaction;

import org.jspecify.annotations.NullMarked;
