-- Time types compare across types by the session's zone, which a cached plan reads at each execution.
set columnstore.tablet_rows = 2000;
set timezone = 'UTC';
create table t (id int, d date, ts timestamp, tz timestamptz) using :am;
insert into t select g, at, at, at from generate_series(0, 19999) g, lateral (select timestamp '2024-01-01' + g * interval '30 min') s (at);
insert into t values (-1, 'infinity', 'infinity', 'infinity'), (-2, '-infinity', '-infinity', '-infinity'), (-3, '300000-01-01', null, null);
:settle
set plan_cache_mode = force_generic_plan;
prepare counts as select
  (select count(*) from t where d = timestamp '2024-03-10 12:00'), (select count(*) from t where d < timestamp '2024-03-10 12:00'),
  (select count(*) from t where d >= timestamp '2024-03-10 00:00:01'), (select count(*) from t where d > timestamp '294276-01-01'),
  (select count(*) from t where d <= timestamptz '2024-03-10 02:00+00'), (select count(*) from t where ts = date '2024-03-10'),
  (select count(*) from t where ts < date '300000-01-01'), (select count(*) from t where ts < timestamptz '2024-03-10 07:15+00'),
  (select count(*) from t where ts = timestamptz '2024-03-10 07:30+00'), (select count(*) from t where ts >= timestamptz '2024-11-03 05:45+00'),
  (select count(*) from t where tz >= date '2024-06-01'), (select count(*) from t where tz < timestamp '2024-11-03 01:30'),
  (select count(*) from t where tz = any ('{2024-02-01,2024-08-01}'::date[])), (select count(*) from t where tz::date = '2024-05-05' and id % 48 > 24),
  (select count(*) from t where tz > timestamptz '2024-03-09 12:00+00' + interval '1 day'), (select count(*) from t where ts < tz);
prepare days as select date_trunc('day', tz), count(*) from t where id between 3250 and 3400 group by 1 order by 1;
execute counts; execute days;
set timezone = 'America/New_York';
execute counts; execute days;
set timezone = 'Asia/Kathmandu';
execute counts; execute days;
drop table t;
