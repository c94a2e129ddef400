/** Refunds the postage when a shipment cannot be booked. */
@NullMarked
package io.delayqueue.sample.shipping;

import org.jspecify.annotations.NullMarked;
