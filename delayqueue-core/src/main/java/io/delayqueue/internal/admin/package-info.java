/** The admin operations that span a queue's partitions or all queues: aggregation, paging and bulk operations. */
@NullMarked
package io.delayqueue.internal.admin;

import org.jspecify.annotations.NullMarked;
