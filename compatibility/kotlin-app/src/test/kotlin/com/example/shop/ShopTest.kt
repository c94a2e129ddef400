package com.example.shop

import io.delayqueue.DelayQueueService
import io.delayqueue.test.AutoConfigureDelayQueueTester
import io.delayqueue.test.DelayQueueTester
import java.time.Duration
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.BeforeEach
import org.junit.jupiter.api.Test
import org.springframework.aop.support.AopUtils
import org.springframework.beans.factory.annotation.Autowired
import org.springframework.boot.test.context.SpringBootTest

@SpringBootTest
@AutoConfigureDelayQueueTester
class ShopTest(@param:Autowired val payments: Payments, @param:Autowired val tester: DelayQueueTester) {
    private val card = Card("4", listOf("gold"))

    @BeforeEach
    fun clearReceivedPayments() = payments.received.clear()

    @Test
    fun `data classes and objects keep their types`() {
        payments.single.schedule(card, Duration.ofSeconds(1))
        payments.single.schedule(Cash, Duration.ofSeconds(2))
        payments.lists.schedule(listOf(card, Cash), Duration.ofSeconds(3))
        payments.cards.scheduleAll(listOf(card, card), Duration.ofSeconds(4))
        tester.advance(Duration.ofSeconds(4))

        assertThat(payments.received).containsExactly(card, Cash, listOf(card, Cash), listOf(card, card))
    }

    @Test
    fun `a failure after a suspension fails the message`() {
        payments.single.schedule(Cash) { it.id("bad") }
        tester.advance(Duration.ofDays(2))

        assertThat(AopUtils.isAopProxy(payments)).isTrue()
        assertThat(tester.dead("payments").single().error()).contains("IOException: declined")
        assertThat(payments.received).containsExactly("refunded Cash")
    }

    @Test
    fun `an undeclared checked exception rolls back each attempt`(
        @Autowired service: DelayQueueService,
        @Autowired ledger: Ledger,
    ) {
        service.schedule("ledger", "valid", Duration.ZERO)
        service.schedule("ledger", "invalid", Duration.ZERO)
        tester.advance(Duration.ofDays(2))

        assertThat(tester.dead("ledger").single().error()).contains("IOException: rejected")
        assertThat(ledger.findLabels()).containsExactly("valid")
    }
}
