/** Binds, validates and resolves the {@code delayqueue} properties. */
@NullMarked
package io.delayqueue.internal.spring.settings;

import org.jspecify.annotations.NullMarked;
