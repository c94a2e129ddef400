create table orders (
  tenant varchar(20) not null,
  id varchar(40) not null,
  status varchar(10) not null,
  primary key (tenant, id)
);
