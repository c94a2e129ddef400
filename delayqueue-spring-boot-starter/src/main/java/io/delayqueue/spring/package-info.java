/** The starter's annotations, its customization callback, and the auto-configuration of the engine. */
@NullMarked
package io.delayqueue.spring;

import org.jspecify.annotations.NullMarked;
