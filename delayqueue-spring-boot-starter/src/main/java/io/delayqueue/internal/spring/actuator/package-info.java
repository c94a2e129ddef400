/** The Actuator endpoint and the dashboard's resources. */
@NullMarked
package io.delayqueue.internal.spring.actuator;

import org.jspecify.annotations.NullMarked;
