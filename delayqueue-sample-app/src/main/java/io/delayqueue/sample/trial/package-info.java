/** Runs a free trial with several kinds of event in one queue. */
@NullMarked
package io.delayqueue.sample.trial;

import org.jspecify.annotations.NullMarked;
