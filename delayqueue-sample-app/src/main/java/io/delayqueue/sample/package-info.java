/** The sample application. Each subpackage demonstrates one use case. */
@NullMarked
package io.delayqueue.sample;

import org.jspecify.annotations.NullMarked;
