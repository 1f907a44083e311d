-- Group keys that are not selected, rescans, promised orders, and lateral and outer joins.
set columnstore.tablet_rows = 2000;
create table t (id int, a int, b text, big int8, n numeric) using :am;
insert into t select g, nullif(g % 4, 3), 'b' || g % 3, 9223372036854775807 - g, g * 0.25 from generate_series(1, 12000) g;
create table keys (k int) using :am;
insert into keys values (0), (2), (null), (7), (2);
:settle
insert into t values (-1, 2, null, 1, null), (6000, null, 'b9', 2, 1);
analyze t, keys;
select count(*), b from t group by a, b order by 1, 2;
select sum(id) from t group by b, a::int8, a order by 1;
select a::text, grouping(b), max(id) from t group by grouping sets ((b, a), (a), ()) order by 1, 2, 3;
select a, grouping(a) from t where a = 2 group by rollup (a) order by a desc, grouping(a) limit 1;
select b, count(*) from t group by rollup (a, b) having a is distinct from 1 order by 1, 2;

select k, (select sum(big) from t where a = k), (select avg(n) from t where id > k * 2000) from keys order by 1;
select k, s.* from keys, lateral (select b, sum(big + k * 0), count(distinct a) from t where id <= k * 1000 group by b) s order by 1, 2;
select k, s.* from keys left join lateral (select id, k as copy from t where a = k order by id desc limit 2) s on true order by 1, 2;
select k, count(*) from keys, lateral (select max(id) from t having max(id) > k * 3000) s group by k order by 1;
select k, count(x.id), count(y.id) from keys left join (t x left join t y on y.id = x.id + 11990) on x.id = k * 2 group by k order by 1;
select count(*), count(k), count(id), sum(one) from keys full join (select id, 1 as one from t where id < 10) s on id = k;
select k from keys where not exists (select from t where t.a = k and t.id > k * 5000) order by 1;
with recursive walk (id) as (select 1 union all select (select min(t.id) from t where t.id > walk.id * 3) from walk where id is not null)
select count(*), max(id) from walk;

select a, id from t order by a nulls first, id desc limit 3;
select a, id from t order by a desc, id limit 3;
select a, count(*) from t group by a order by a desc;
select distinct b from t order by b desc nulls last;
select md5(string_agg(id || coalesce(b, ''), ',')) from (select id, b from t order by id, b) s;
-- EXPLAIN names the fields of a subquery's record.
create function explains(query text) returns bool language plpgsql as $$
declare plan text;
begin execute 'explain (verbose, format json) ' || query into plan; return plan like '%).b%'; end $$;
select explains('select (r).b from (select id, x as r from (select id, b from t offset 0) x offset 0) s ' || rest)
from unnest(array['join t using (id)', 'group by 1']) rest;
set enable_hashjoin = off;
set enable_nestloop = off;
select count(*), sum(x.id) from t x join t y using (id);
select * from (select a, count(*) from t group by a) x join (select a, sum(id) from t group by a) y using (a) order by a desc;
drop table t, keys;
