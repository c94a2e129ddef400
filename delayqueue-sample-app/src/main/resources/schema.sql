create table orders (
    id     varchar(36) primary key,
    status varchar(9) not null
);

create table devices (
    id     varchar(256) primary key,
    beat   uuid not null,
    online boolean not null
);

create table reminders (
    id     varchar(36) primary key,
    text   varchar(200) not null,
    due_at timestamp with time zone not null,
    sent   boolean not null
);
