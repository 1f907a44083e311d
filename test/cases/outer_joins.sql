-- Expressions that must be computed between two outer joins.
create table a (id int, name text) using :am;
create table b (id int, n int) using :am;
create table c (id int, m int) using :am;
insert into a select i, 'a' || i from generate_series(1, 6) i;
insert into b select i, i * 10 from generate_series(2, 8, 2) i;
insert into c select i, i * 100 from generate_series(3, 9, 3) i;
:settle
analyze;

select * from a natural full join (select * from b natural full join c) s order by id;
select a.id, s.* from a left join (select b.id, coalesce(m, -1) as m, 7 as k from b left join c using (id)) s using (id) order by 1;
select k, count(*), sum(m) from a left join (select b.id, coalesce(m, -1) as m, 7 as k from b left join c using (id)) s using (id) group by 1 order by 1;
select a.id, v, c.m from a left join b on b.id = a.id left join lateral (select b.id + 1 as v) s on true left join c on c.id = v order by 1;
select known, count(*) from a left join (select z is not null as known from b left join (select c.m > 0 or true as z from c left join a using (id)) q on true) r on true group by 1;
select id % 2, grouping(id % 2), 1 as one, count(n) from a left join b using (id) group by rollup (id % 2, 3) order by 1, 2, 3;
