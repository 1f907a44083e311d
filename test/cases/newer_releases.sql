-- What PostgreSQL has gained since 15.
select current_setting('server_version_num')::int >= 170000 as from_17, current_setting('server_version_num')::int >= 180000 as from_18 \gset
create table t (id int primary key, n int, words text[], took interval) using :am;
insert into t select i, i % 10, array['w' || i % 100, 'x' || i % 7], i * interval '1 s' from generate_series(1, 30000) i;
update t set n = n + 1 where id % 9 = 0;
:settle
analyze t;

-- These can be computed in parts from 16, but keep the order of a sorted subquery.
select n, md5(array_agg(id)::text), md5(string_agg(words[1], '')) from (select * from t order by id desc) s group by 1 order by 1;
select count(*) from t where id in (select id + 1 from t where n = 3) and not exists (select from t u where u.id = t.n * 4000);

\if :from_17
update t set took = case id when 5 then interval 'infinity' else '-infinity' end where id in (5, 26);
:settle
select n, sum(took), avg(took), max(took), sum(extract(epoch from took)) from t where n between 4 and 6 group by 1 order by 1;
select count(*), max(timestamp '2020-01-01' + took) from t where took > '8 hours';
merge into t using (values (1), (0)) s (id) on t.id = s.id
	when matched then update set n = -1 when not matched then insert (id) values (s.id)
	when not matched by source and t.id = 2 then delete;
select id, n from t where id < 4 order by 1;

-- Partitions take their parent's access method.
create table p (id int) partition by range (id) using :am;
create table p1 partition of p default;
insert into p select generate_series(1, 2000);
:settle
select count(*), sum(id), (select amname = :'am' from pg_class join pg_am a on a.oid = relam where relname = 'p1') from p;
select max(upper(words[1] collate pg_c_utf8)), count(*) filter (where words[2] collate pg_c_utf8 ilike 'X3') from t;
\endif

\if :from_18
create table v (id int, twice int generated always as (id * 2) virtual, part int generated always as (100 / id) virtual) using :am;
insert into v select generate_series(0, 3000);
:settle
select twice % 3, count(*), sum(twice) from v where twice > 10 group by 1 order by 1;
select id from t where id in (3, 4) and n <= (select max(part) from v where v.id = t.id) order by 1;
update t set n = 50 where id = 7 returning old.n, new.n, old.words, old.ctid <> new.ctid;
insert into t (id, n) values (8, 80) on conflict (id) do update set n = excluded.n returning old.n, new.n;
delete from t where id = 10 returning old.n, new.n;

create table booking (room int4range, during daterange, primary key (room, during without overlaps)) using :am;
insert into booking select int4range(i, i + 1), '[2020-01-01,2020-01-05)' from generate_series(1, 2000) i;
insert into booking values ('[1500,1501)', '[2020-01-04,2020-01-06)') on conflict do nothing;
select count(*) from booking;

-- A GIN index is built in parallel from rows that are not in the order of their ids.
select 'do $$ begin perform columnstore.configure(''t'', order_by => ''n''); end $$' where :'am' <> 'heap' \gexec
:settle
alter table t set (parallel_workers = 2);
set maintenance_work_mem = '256MB';
create index on t using gin (words);
set enable_seqscan = off;
select count(*), sum(id) from t where words @> '{x3}';
select count(*), sum(id) from t where words && '{w5, w77}';
\endif
