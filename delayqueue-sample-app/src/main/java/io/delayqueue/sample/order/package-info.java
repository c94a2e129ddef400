/** Cancels unpaid orders with a timeout message that is scheduled in the database transaction. */
@NullMarked
package io.delayqueue.sample.order;

import org.jspecify.annotations.NullMarked;
