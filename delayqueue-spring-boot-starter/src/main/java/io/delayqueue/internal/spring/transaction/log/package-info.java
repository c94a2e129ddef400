/** The transaction log: a table in the application's database with one row for each commit that has queue calls. */
@NullMarked
package io.delayqueue.internal.spring.transaction.log;

import org.jspecify.annotations.NullMarked;
