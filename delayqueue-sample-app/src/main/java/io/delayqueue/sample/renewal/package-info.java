/** Renews each subscription every month. */
@NullMarked
package io.delayqueue.sample.renewal;

import org.jspecify.annotations.NullMarked;
