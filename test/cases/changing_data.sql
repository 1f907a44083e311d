-- A query meets data of another kind than it began with.
set columnstore.tablet_rows = 20000;
set max_parallel_workers_per_gather = 0;
create table t (id int, n numeric, ts timestamptz, url text, doc jsonb) using :am;
insert into t
select g, case when g < 15000 then g * 0.25 when g % 3 = 0 then g * 0.001 when g % 3 = 1 then 1e30 + g end,
       timestamptz '1980-01-01 Z' + g * interval '7 hours',
       'https://пример.example/straße/' || hashint4(g * 2 / 3) || repeat('/é☃', g * 2 / 3 % 4) || chr(128 + g * 2 / 3 % 3000),
       jsonb_build_object('a', g % 100, 'b', array[g % 7])
from generate_series(1, 60000) g;
create table u using :am as select g as id from generate_series(1, 200000) g;
:settle
analyze;
select sum(length(url)), sum(octet_length(url)), count(*) filter (where length(url) = 42) from t;
select id % 3, sum(length(url)) from t where id % 97 < 5 group by 1 order by 1;
select count(*), sum(n * u.id), max(n::text) from u join t using (id);
set timezone = 'America/New_York';
select count(distinct date_trunc('day', ts)), sum(extract(hour from ts)) from t;
select sum(n) from (select id * 1e13 * id as n from t union all select id * 1e-16 from t) s;
create index on t ((t is null));
select count(*) from t where doc @? '$.a ? (@ like_regex "1" || -@ < 3)' or doc @@ '$.b.size() == $.a + 1';

create table parts (id int, doc jsonb) partition by hash (id);
create table part0 partition of parts for values with (modulus 2, remainder 0) using :am;
create table part1 partition of parts for values with (modulus 2, remainder 1) using :am;
insert into parts select id, doc from t;
analyze parts;
select count(*) from parts join u using (id) where doc ->> 'a' = '7';

-- Each tablet has a dictionary of its own, and few of its entries are in another.
set columnstore.tablet_rows = 100000;
create table visits using :am as select 'visitor ' || g / 2 as name from generate_series(1, 1200000) g;
analyze visits;
select count(*), max(n), sum(hashtext(name)) from (select name, count(*) as n from visits group by 1) s;
