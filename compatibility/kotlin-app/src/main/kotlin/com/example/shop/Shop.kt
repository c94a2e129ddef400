package com.example.shop

import io.delayqueue.Batch
import io.delayqueue.Delivery
import io.delayqueue.TypedQueue
import io.delayqueue.spring.DelayQueueDeadListener
import io.delayqueue.spring.DelayQueueListener
import java.io.IOException
import kotlinx.coroutines.delay
import org.springframework.aop.framework.autoproxy.BeanNameAutoProxyCreator
import org.springframework.aop.interceptor.DebugInterceptor
import org.springframework.boot.autoconfigure.SpringBootApplication
import org.springframework.context.annotation.Bean
import org.springframework.stereotype.Component

sealed interface Payment

data class Card(val number: String, val tags: List<String> = emptyList()) : Payment

data object Cash : Payment

@SpringBootApplication
class ShopApplication {
    @Bean
    fun counter() = DebugInterceptor()

    /** Puts the listeners behind a proxy, as @Transactional would. */
    @Bean
    fun proxies() =
        BeanNameAutoProxyCreator().apply {
            setBeanNames("payments")
            setInterceptorNames("counter")
            isProxyTargetClass = true
        }
}

@Component
class Payments(val single: TypedQueue<Payment>, val lists: TypedQueue<List<Payment>>, val cards: TypedQueue<Card>) {
    val received = mutableListOf<Any>()

    @DelayQueueListener("payments")
    suspend fun onPayment(payment: Payment, delivery: Delivery) {
        delay(5)
        if (delivery.id() == "bad") throw IOException("declined")
        received += payment
    }

    @DelayQueueDeadListener("payments")
    suspend fun refund(payment: Payment, error: String) {
        delay(5)
        received += "refunded $payment"
    }

    @DelayQueueListener("lists")
    fun onPaymentList(payments: List<Payment>) {
        received.add(payments)
    }

    @DelayQueueListener("cards")
    fun onCardBatch(batch: Batch<Card>) {
        received.add(batch.payloads())
    }
}
