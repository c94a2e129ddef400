package io.delayqueue.internal.spring.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoClients;
import io.delayqueue.spring.ReactiveDelayQueueService;
import io.delayqueue.testbed.DatabaseServer;
import java.time.Duration;
import java.util.UUID;
import org.bson.Document;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.ReactiveMongoTransactionManager;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.transaction.reactive.TransactionalOperator;
import reactor.core.publisher.Flux;

/** Tests commit failures on a real MongoDB server. */
@Tag("slow")
class MongoTransactionTest extends AbstractOutcomeTest {

    @AutoClose
    private static DatabaseServer server;

    @AutoClose
    private static MongoClient client;

    private final MongoTemplate mongo = new MongoTemplate(client, "test");
    private final String collectionName = UUID.randomUUID().toString();

    @BeforeAll
    static void startDatabase() {
        server = DatabaseServer.startMongoDb();
        client = MongoClients.create(server.getMongoUri());
        runAdminCommand("{replSetInitiate: {}}");
        await().atMost(RecordingHandler.TIMEOUT)
                .until(() -> runAdminCommand("{hello: 1}").getBoolean("isWritablePrimary"));
    }

    @Test
    void commitAppliesChanges() {
        insertDocumentInTransaction();

        assertThat(countDocuments()).isOne();
        assertDelivered("new");
    }

    @Test
    void rejectedCommitDiscardsChanges() {
        // A duplicate key aborts the transaction, so the server answers the commit with NoSuchTransaction.
        assertThatThrownBy(() -> runInTransaction(() -> {
                    insertDocument();
                    assertThatThrownBy(this::insertDocument).hasMessageContaining("duplicate key");
                }))
                .hasStackTraceContaining("NoSuchTransaction");

        assertThat(countDocuments()).isZero();
        assertDelivered("old");
    }

    @Test
    void reactiveCommitAppliesChanges() {
        insertDocumentInReactiveTransaction(1);

        assertThat(countDocuments()).isOne();
        assertThat(recordingHandler.drainQueue()).containsExactly("new");
    }

    @Test
    void rejectedReactiveCommitDiscardsChanges() {
        assertThatThrownBy(() -> insertDocumentInReactiveTransaction(2)).hasStackTraceContaining("NoSuchTransaction");

        assertThat(countDocuments()).isZero();
        assertDelivered("old");
    }

    @Test
    void unknownReactiveCommitResultLeavesChangesInDoubt() {
        failNextCommitAcknowledgement();

        assertThatThrownBy(() -> insertDocumentInReactiveTransaction(1))
                .hasStackTraceContaining("Replication timed out");

        assertThat(countDocuments()).isOne();
        assertInDoubt();
    }

    @Test
    void unknownCommitResultLeavesChangesInDoubt() {
        failNextCommitAcknowledgement();

        assertThatThrownBy(this::insertDocumentInTransaction).hasStackTraceContaining("Replication timed out");

        assertThat(countDocuments()).isOne();
        assertInDoubt();
    }

    private static void failNextCommitAcknowledgement() {
        runAdminCommand("""
                {configureFailPoint: 'failCommand', mode: {times: 1}, data: {failCommands: ['commitTransaction'],
                 writeConcernError: {code: 64, errmsg: 'Replication timed out', errInfo: {wtimeout: true}}}}""");
    }

    private void insertDocumentInTransaction() {
        runInTransaction(this::insertDocument);
    }

    /** Each insert after the first fails with a duplicate key, and that error is ignored. */
    private void insertDocumentInReactiveTransaction(int insertCount) {
        mongo.createCollection(collectionName);
        ReactiveDelayQueueService reactiveService = context.getBean(ReactiveDelayQueueService.class);
        try (var reactiveClient = com.mongodb.reactivestreams.client.MongoClients.create(server.getMongoUri())) {
            ReactiveMongoTemplate template = new ReactiveMongoTemplate(reactiveClient, "test");
            Flux.range(0, insertCount)
                    .concatMap(index -> template.insert(new Document("_id", "order"), collectionName)
                            .onErrorComplete(DuplicateKeyException.class))
                    .then(reactiveService.schedule(queueCode, "new", Duration.ZERO))
                    .then(reactiveService.cancel(queueCode, "old"))
                    .as(TransactionalOperator.create(
                            new ReactiveMongoTransactionManager(template.getMongoDatabaseFactory()))::transactional)
                    .block();
        }
    }

    private void runInTransaction(Runnable action) {
        mongo.createCollection(collectionName);
        createBeanTemplate(new MongoTransactionManager(mongo.getMongoDatabaseFactory()))
                .executeWithoutResult(status -> {
                    action.run();
                    scheduleAndCancel();
                });
    }

    private void insertDocument() {
        mongo.insert(new Document("_id", "order"), collectionName);
    }

    private long countDocuments() {
        return mongo.getCollection(collectionName).countDocuments();
    }

    private static Document runAdminCommand(String json) {
        return client.getDatabase("admin").runCommand(Document.parse(json));
    }
}
