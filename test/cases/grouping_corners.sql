-- Grouping where the planner takes a key apart in HAVING, or stops before the last group.
create table t (id int primary key, a int, b int) using :am;
insert into t select g, g % 50 - 40, g % 7 from generate_series(1, 160000) g;
:settle
analyze t;
select a >= b, count(*) from t group by 1 having not (a >= b and count(*) < 5) order by 1;
select id, a, b, count(*) from t where id % 40000 = 0 group by id order by 1;
select a, count(distinct b), min(b % a) from t group by a order by a limit 10;
