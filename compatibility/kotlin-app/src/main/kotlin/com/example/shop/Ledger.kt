package com.example.shop

import io.delayqueue.spring.DelayQueueListener
import java.io.IOException
import org.springframework.jdbc.core.JdbcTemplate
import org.springframework.stereotype.Component
import org.springframework.transaction.annotation.Transactional

@Component
class Ledger(private val jdbc: JdbcTemplate) {
    init {
        jdbc.execute("create table entry (label varchar)")
    }

    /** Throws a checked exception that it does not declare, which Spring's own rules would commit. */
    @DelayQueueListener("ledger")
    @Transactional
    fun addEntry(label: String) {
        jdbc.update("insert into entry values (?)", label)
        if (label == "invalid") throw IOException("rejected")
    }

    fun findLabels() = jdbc.queryForList("select label from entry", String::class.java)
}
