/** Auto-configuration of the admin API, its Actuator endpoint and the dashboard. */
@NullMarked
package io.delayqueue.spring.admin;

import org.jspecify.annotations.NullMarked;
