package com.example.orders

import io.delayqueue.DelayedMessage
import io.delayqueue.Outcome
import io.delayqueue.spring.ReactiveDelayQueueService
import io.delayqueue.test.AutoConfigureDelayQueueTester
import io.r2dbc.spi.ConnectionFactories
import io.r2dbc.spi.ConnectionFactory
import java.time.Duration
import java.util.UUID
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.reactor.awaitSingle
import kotlinx.coroutines.reactor.awaitSingleOrNull
import kotlinx.coroutines.reactor.mono
import kotlinx.coroutines.runBlocking
import org.assertj.core.api.Assertions.assertThat
import org.junit.jupiter.api.BeforeEach
import org.junit.jupiter.api.Timeout
import org.junit.jupiter.params.ParameterizedTest
import org.junit.jupiter.params.provider.EnumSource
import org.springframework.beans.factory.annotation.Autowired
import org.springframework.boot.autoconfigure.SpringBootApplication
import org.springframework.boot.test.context.SpringBootTest
import org.springframework.context.annotation.Bean
import org.springframework.r2dbc.connection.R2dbcTransactionManager
import org.springframework.r2dbc.core.DatabaseClient
import org.springframework.r2dbc.core.await
import org.springframework.stereotype.Component
import org.springframework.transaction.annotation.Transactional
import org.springframework.transaction.reactive.TransactionSynchronization
import org.springframework.transaction.reactive.TransactionSynchronizationManager
import org.springframework.transaction.reactive.TransactionalOperator
import org.springframework.transaction.reactive.executeAndAwait
import reactor.core.publisher.Mono

@SpringBootApplication
class OrdersApplication {
    @Bean
    fun connectionFactory(): ConnectionFactory =
        ConnectionFactories.get("r2dbc:h2:mem:///orders?options=DB_CLOSE_DELAY=-1")

    @Bean
    fun transactionManager(connectionFactory: ConnectionFactory) = R2dbcTransactionManager(connectionFactory)
}

@Component
class TransactionRunner {
    @Transactional
    suspend fun runInTransaction(work: suspend () -> Unit) = work()
}

/** Each transaction inserts an order, schedules the message "new" and cancels the message "old". */
@SpringBootTest
@AutoConfigureDelayQueueTester
@Timeout(60)
class CoroutineTransactionTest(
    @param:Autowired val service: ReactiveDelayQueueService,
    @param:Autowired val runner: TransactionRunner,
    @param:Autowired val transactionalOperator: TransactionalOperator,
    @Autowired connectionFactory: ConnectionFactory,
) {
    enum class Demarcation { ANNOTATION, OPERATOR }

    private val database = DatabaseClient.create(connectionFactory)
    private val orderId = UUID.randomUUID().toString()
    private val completed = CompletableDeferred<Unit>()

    @BeforeEach
    fun setUp(): Unit = runBlocking {
        database.sql("create table if not exists orders (id varchar)").await()
        scheduleMessage("old")
    }

    @ParameterizedTest
    @EnumSource
    fun `a commit applies the calls`(demarcation: Demarcation): Unit = runBlocking {
        placeOrder(demarcation) { assertThat(findMessageIds()).containsExactly("old") }

        assertCommitted()
    }

    @ParameterizedTest
    @EnumSource
    fun `an exception rolls back the calls`(demarcation: Demarcation): Unit = runBlocking {
        val result = runCatching { placeOrder(demarcation) { error("declined") } }

        assertThat(result.exceptionOrNull()).hasMessage("declined")
        assertRolledBack()
    }

    @ParameterizedTest
    @EnumSource
    fun `a cancellation before the commit rolls back the calls`(demarcation: Demarcation): Unit = runBlocking {
        val suspended = CompletableDeferred<Unit>()
        val job = launch {
            placeOrder(demarcation) {
                suspended.complete(Unit)
                awaitCancellation()
            }
        }
        suspended.await()

        job.cancelAndJoin()

        assertRolledBack()
    }

    @ParameterizedTest
    @EnumSource
    fun `a cancellation between the hold and the commit loses no call`(demarcation: Demarcation): Unit = runBlocking {
        val held = CompletableDeferred<Unit>()
        val commitPermit = CompletableDeferred<Unit>()
        val synchronization = object : TransactionSynchronization {
            override fun beforeCommit(readOnly: Boolean): Mono<Void> =
                mono {
                    held.complete(Unit)
                    commitPermit.await()
                }.then()
        }
        val job = launch { placeOrder(demarcation) { registerSynchronization(synchronization) } }
        held.await()

        job.cancelAndJoin()
        commitPermit.complete(Unit)

        assertCommitted()
    }

    private suspend fun placeOrder(demarcation: Demarcation, lastStep: suspend () -> Unit) {
        val work: suspend () -> Unit = {
            registerSynchronization(object : TransactionSynchronization {
                override fun afterCompletion(status: Int): Mono<Void> = Mono.fromRunnable { completed.complete(Unit) }
            })
            database.sql("insert into orders values (:id)").bind("id", orderId).await()
            assertThat(scheduleMessage("new").outcome()).isEqualTo(Outcome.DEFERRED)
            // The transaction must survive a suspension that may change the thread.
            delay(1)
            service.cancel("timeouts", "old").awaitSingle()
            lastStep()
        }
        when (demarcation) {
            Demarcation.ANNOTATION -> runner.runInTransaction(work)
            Demarcation.OPERATOR -> transactionalOperator.executeAndAwait { work() }
        }
    }

    private suspend fun registerSynchronization(synchronization: TransactionSynchronization) =
        TransactionSynchronizationManager.forCurrentTransaction().awaitSingle().registerSynchronization(synchronization)

    private suspend fun scheduleMessage(id: String) =
        service.schedule("timeouts", DelayedMessage.of(orderId).id(id).after(Duration.ofHours(1))).awaitSingle()

    private suspend fun findMessageIds() =
        listOf("old", "new").filter { service.find("timeouts", it).awaitSingleOrNull() != null }

    private suspend fun hasOrder() =
        database.sql("select id from orders where id = :id").bind("id", orderId).fetch().all().hasElements().awaitSingle()

    private suspend fun assertCommitted() {
        completed.await()
        assertThat(hasOrder()).isTrue()
        assertThat(findMessageIds()).containsExactly("new")
    }

    private suspend fun assertRolledBack() {
        completed.await()
        assertThat(hasOrder()).isFalse()
        assertThat(findMessageIds()).containsExactly("old")
    }
}
