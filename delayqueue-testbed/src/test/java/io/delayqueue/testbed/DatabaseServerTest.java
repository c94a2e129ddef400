package io.delayqueue.testbed;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class DatabaseServerTest {

    @ParameterizedTest
    @ValueSource(strings = {"PostgreSQL", "MariaDB"})
    void acceptsQueriesUntilClosed(String productName) throws SQLException {
        DatabaseServer server =
                productName.equals("MariaDB") ? DatabaseServer.startMariaDb() : DatabaseServer.startPostgres();
        try (Connection connection = DriverManager.getConnection(server.getJdbcUrl())) {
            assertThat(connection.getMetaData().getDatabaseProductName()).isEqualTo(productName);
            connection.createStatement().execute("create table orders (id int)");

            server.close();

            assertThatThrownBy(() -> connection.createStatement().execute("select 1"))
                    .isInstanceOf(SQLException.class);
        }
    }
}
