/** Expires many coupons with one SQL batch. */
@NullMarked
package io.delayqueue.sample.coupon;

import org.jspecify.annotations.NullMarked;
