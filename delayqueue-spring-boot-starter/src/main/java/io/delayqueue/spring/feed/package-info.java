/** Auto-configuration of the feeds, which import messages from other Redis data structures. */
@NullMarked
package io.delayqueue.spring.feed;

import org.jspecify.annotations.NullMarked;
