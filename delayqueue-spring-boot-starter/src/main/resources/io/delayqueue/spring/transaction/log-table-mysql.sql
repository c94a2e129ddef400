create table if not exists delayqueue_log (
    transaction_id varchar(64) primary key,
    store_id       varchar(64) not null,
    released_at    bigint not null,
    index (store_id, released_at)
) engine = InnoDB, character set = ascii, collate = ascii_bin;
