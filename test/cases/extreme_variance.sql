-- Variances of numerics whose squares are too large, or too long, for a numeric.
create table t (g int, x numeric) using :am;
insert into t select 1, 9e131071 + i from generate_series(1, 5) i;
insert into t select 2, i * 3e-16383 + 1e-8300 * (i % 2) from generate_series(1, 7) i;
insert into t select 3, i / 8.0 from generate_series(1, 3000) i;
:settle
select g, md5(variance(x)::text), md5(var_pop(x)::text), md5(stddev(x)::text) from t group by g order by g;
select g, md5(stddev_pop(distinct x)::text) from t group by g order by g;
