/** An in-memory store on a virtual clock, which mirrors the behaviour of the Lua scripts. Not for applications. */
@NullMarked
package io.delayqueue.test.memory;

import org.jspecify.annotations.NullMarked;
