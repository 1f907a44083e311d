-- Rows of many columns, and the rows of a large UPDATE, are put together many at a time.
create function digest(query text, out nrows bigint, out hash numeric) language plpgsql as $$
begin
    execute format('create temp table answer using heap as %s', query);
    select count(*), sum(hashtextextended(answer::text, 0)) into nrows, hash from answer;
    drop table answer;
end $$;
select string_agg(format('case when hashint4(id + %1$s) %% 3 <> 0 then %2$s end as c%1$s', i,
           (array['id % 7', 'id * 0.25', '''k'' || id % 40', 'md5(id::text)', 'sqrt(id)', 'array[id, 1]',
                  'jsonb_build_object(''a'', id % 5)'])[1 + i % 7]), ', ') as columns,
       string_agg(format('max(c%s) as m%s', i % 10 * 7 + i % 5, i), ', ') as maxima
from generate_series(0, 69) i \gset
create table t using :am as select id, :columns from generate_series(1, 3100) id;
:settle
alter table t drop c68, add late text default 'old', add blank int;
insert into t (id, c0) select g, g from generate_series(3101, 3130) g;
\set whole 'select * from digest(''table t'');'
:whole
select * from digest('select * from t where id % 5 > 0');
select * from digest('select * from t where id % 50 = 0');
select * from digest('select t from t where id > 1000');
select * from digest('select t.*, g from t join generate_series(1, 3000) g on g = id');
select * from digest('select id % 700 as k, ' || :'maxima' || ' from t group by 1');
begin;
declare rows scroll cursor for select * from t where id <= 3100;
move 1040 in rows;
fetch backward 18 from rows;
commit;

update t set c0 = -1 where id % 10 = 3;
:whole
update t set c1 = c1 + 1 where md5(id::text) < '1';
:whole
:settle
with changed as (update t set late = c2 where id % 4 > 0 returning t) select sum(hashtextextended(t::text, 0)) from changed;
with gone as (delete from t where id % 9 = 0 returning t) select sum(hashtextextended(t::text, 0)) from gone;
:whole
:settle
merge into t using generate_series(1, 4000, 3) g on id = g when matched then update set blank = g;
:whole

-- A trigger's own statements come between the rows, and one of them fails.
create function meddle() returns trigger language plpgsql as $$
begin
    if pg_trigger_depth() = 1 and old.id = 1502 then
        begin
            update t set c7 = 1 / (id - 2999) where id % 4 = 3;
        exception when division_by_zero then
            update t set c14 = old.id where id % 20 = 1;
        end;
    end if;
    return new;
end $$;
create trigger meddle before update on t for each row execute function meddle();
:settle
update t set c21 = id where id % 2 = 0;
:whole
