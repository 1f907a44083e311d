-- Bounds and bloom filters may say "no" or "maybe", and negation, null tests and CASE never turn one into the other.
set columnstore.tablet_rows = 2000;
create table t (id int, v int, z float8, w varchar(8), flag bool) using :am;
insert into t select g, case when g % 7 > 0 and g not between 5000 and 8999 then g end,
       case g when 15000 then '-0'::float8 else hashint4(g) * 1.1 end, case when g % 5 > 0 then 'w' || g % 13 end, nullif(g % 3, 2) = 1
from generate_series(1, 20000) g;
alter table t add late int default 3;
insert into t (id, late) select g, g % 5 from generate_series(20001, 23000) g;
:settle
\set q 'select count(*), sum(id) from t where'
:q (v > 12000) is null;
:q (v > 12000) is not true;
:q (v > 12000) is not false;
:q (v = 77) is not unknown;
:q (v < 100) = false;
:q not (v < 100 or w = 'w3');
:q not (v < 15000 and flag);
:q v is distinct from 12001;
:q coalesce(v > 12000, true);
:q (v > 12000) = (id > 6000);
:q id < case when flag then 100 else 19000 end;
:q id = case w when 'w1' then id end;
:q id > case when now() > '2000-01-01' then 19990 else v end;
:q z = 0;
:q z = '-0';
:q z in (0, 5);
:q z >= 0 and z <= 0;
select z::text from t where z = 0;
-- A function that returns null for one row must not do so for the next.
:q nullif(v % 4, 1) is null;
:q substring(w from '1(.)') is not null;
select count(array_position(array[1, 2], v % 5)), count(to_regtype(case id % 2 when 0 then 'int' else 'nothing' end)) from t where id < 3000;
-- A default stands for every row of an old tablet.
:q late = 3 and id % 2 = 0;
:q late = 4 or id < 70;
:q late <> 3 or flag;
drop table t;
