create table if not exists delayqueue_log (
    transaction_id varchar(64) primary key,
    store_id       varchar(64) not null,
    released_at    bigint not null
);
create index if not exists delayqueue_log_released on delayqueue_log (store_id, released_at);
