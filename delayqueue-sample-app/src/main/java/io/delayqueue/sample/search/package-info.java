/** Debounces search index updates: 5 seconds after the last edit, and at most 1 minute after the first. */
@NullMarked
package io.delayqueue.sample.search;

import org.jspecify.annotations.NullMarked;
