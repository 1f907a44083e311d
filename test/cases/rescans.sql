-- Plans that run again: under a Gather, with other join keys, and with the log beside an index in memory.
set columnstore.tablet_rows = 5000;
create table t (id int, k int, s text, tags int[]) using :am;
insert into t select g, g * 7 % 20011, md5(g::text), array[g % 5, g % 11] from generate_series(1, 40000) g;
create table u using :am as select g * 2 as id, g % 50 as part, md5(g::text) as s from generate_series(1, 15000) g;
create table large using :am as select g as id, g % 9 as k from generate_series(1, 70000) g;
:settle
insert into t values (40001, 7, 'late', '{1}');
analyze;
\set thrice 'select n, (select sum(x + n) from ('
\set done 'offset 0) s (x)) from generate_series(1, 3) n;'

set parallel_setup_cost = 0;
set parallel_tuple_cost = 0;
set min_parallel_table_scan_size = 0;
\set outer 'select count(t.id) + sum(length(t.s || u.s)) from t full join u using (id)'
:thrice :outer :done
set columnstore.memory_budget = '256kB';
:thrice :outer :done
:thrice select sum(length(t.s || u.s)) from t join u using (id) :done
:thrice select count(*) from t group by s :done
reset columnstore.memory_budget;
set columnstore.vectorize = off;
:thrice select sum(k) from t :done
reset columnstore.vectorize;
set max_parallel_workers_per_gather = 0;

-- The planner takes a side for large that has few rows.
\set few '(select id from large where not (id + n) % 5000 between 2 and 4999) few'
select n, (select sum(few.id + t.k) from :few left join large t using (id)) from generate_series(0, 3) n;
select n, (select sum(x.k) from :few left join (large x join large y using (id)) using (id)) from generate_series(0, 3) n;

-- An index in memory has all of a table, or what fits.
select sum((select max(id) from t where k = n)) from generate_series(1, 500) n;
set columnstore.memory_budget = '128kB';
select sum((select max(id) from t where k = n)) from generate_series(1, 500) n;
reset columnstore.memory_budget;

select count(*), sum(tag) from (select id, tag from t, unnest(tags) tag offset 0) e join u using (id) where part = 3;
select count(*), sum(tag) from t cross join unnest(tags) tag join u on u.id = t.id + 0 * tag where part = 3;
select count(*), sum(tag) from t cross join unnest(tags) tag join u using (id) where part = 3 and tag < u.id;

prepare first (int) as select count(*) from (select id from t order by k, id limit $1) s;
set plan_cache_mode = force_generic_plan;
execute first(5);
execute first(null);
execute first(10000000);
