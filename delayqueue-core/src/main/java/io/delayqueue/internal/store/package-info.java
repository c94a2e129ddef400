/** The contract between the engine and a store, and its value types. It is internal, and may change in any release. */
@NullMarked
package io.delayqueue.internal.store;

import org.jspecify.annotations.NullMarked;
