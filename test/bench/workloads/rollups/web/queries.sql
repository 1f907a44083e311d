-- by_source
SELECT source, is_bot, count(*), sum(revenue), avg(load_seconds) FROM pageviews GROUP BY 1, 2 ORDER BY 1, 2;
-- by_day
SELECT day, count(*), sum(revenue) FROM pageviews GROUP BY 1 ORDER BY 1;
-- all_keys
SELECT day, source, is_bot, count(*), sum(revenue), avg(load_seconds) FROM pageviews GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;
-- human_totals
SELECT count(*), sum(revenue), avg(screen_width), max(load_seconds) FROM pageviews WHERE is_bot = 0;
-- one_week
SELECT source, count(*), sum(revenue) FROM pageviews WHERE day BETWEEN '2026-07-06' AND '2026-07-12' AND is_bot = 0 GROUP BY 1 ORDER BY 1;
-- weekdays
SELECT extract(isodow FROM day)::int, count(*), avg(load_seconds) FROM pageviews GROUP BY 1 ORDER BY 1;
-- bot_share
SELECT day, count(*) FILTER (WHERE is_bot = 1), sum(CASE WHEN source = 2 THEN revenue ELSE 0 END) FROM pageviews GROUP BY 1 ORDER BY 1;
-- best_days
SELECT day, source, sum(revenue) FROM pageviews WHERE is_bot = 0 GROUP BY 1, 2 HAVING count(revenue) > 0 ORDER BY 3 DESC, 1, 2 LIMIT 10;
-- active_days
SELECT source, count(DISTINCT day), count(*) FROM pageviews GROUP BY 1 ORDER BY 1;
-- subtotals
SELECT source, is_bot, count(*), sum(revenue) FROM pageviews GROUP BY ROLLUP (source, is_bot) ORDER BY 1 NULLS LAST, 2 NULLS LAST;
-- channels
SELECT channel, count(*), sum(revenue) FROM pageviews JOIN (VALUES (0, 'direct'), (1, 'search'), (2, 'search'), (3, 'social'), (4, 'ads')) AS channels (source, channel) USING (source) GROUP BY 1 ORDER BY 1;
-- running_total
SELECT day, sum(sum(revenue)) OVER (ORDER BY day) FROM pageviews GROUP BY 1 ORDER BY 1;
