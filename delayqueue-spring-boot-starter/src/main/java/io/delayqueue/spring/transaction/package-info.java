/** Auto-configuration of the transaction-aware service. */
@NullMarked
package io.delayqueue.spring.transaction;

import org.jspecify.annotations.NullMarked;
