-- revenue_trend
SELECT date_trunc('week', requested_at), sum(fare_cents / 100.0) FROM rides WHERE state = 'completed' GROUP BY 1 ORDER BY 1;
-- this_month_and_last
SELECT sum(CASE WHEN requested_at >= '2026-12-01' THEN fare + tip END), sum(CASE WHEN requested_at < '2026-12-01' THEN fare + tip END) FROM rides WHERE requested_at >= '2026-11-01';
-- pickup_map
SELECT floor(pickup_latitude / 0.25) * 0.25, floor(pickup_longitude / 0.25) * 0.25, count(*) FROM rides GROUP BY 1, 2 ORDER BY 1, 2;
-- fare_histogram
SELECT floor((fare - 2.5) / 12.5) * 12.5 + 2.5, product, count(*) FROM rides WHERE fare IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2;
-- wait_by_hour
SELECT CAST(extract(hour FROM requested_at) AS integer), avg(extract(epoch FROM picked_up_at - requested_at)) FROM rides WHERE city IN (SELECT city FROM rides WHERE ride_id < 500000020) GROUP BY 1 ORDER BY 1;
-- tip_share
SELECT payment, avg(tip / nullif(fare, 0)), count(*) FILTER (WHERE tip > 0) FROM rides WHERE payment IS NOT NULL GROUP BY 1 ORDER BY 1;
-- cancellation_rate
SELECT CAST(requested_at AS date), CAST(sum(CASE WHEN state LIKE '%cancelled' THEN 1 ELSE 0 END) AS double precision) / nullif(count(*), 0) FROM rides GROUP BY 1 ORDER BY 1;
-- weekly_riders
SELECT date_trunc('week', requested_at), count(DISTINCT rider_id), count(DISTINCT driver_id) FROM rides WHERE requested_at >= '2026-07-01' GROUP BY 1 ORDER BY 1;
-- retention
SELECT date_trunc('year', CAST(rider_since AS timestamp)), date_trunc('quarter', requested_at), count(DISTINCT rider_id) FROM rides GROUP BY 1, 2 ORDER BY 1, 2;
-- tenure_bands
SELECT CASE WHEN CAST(requested_at AS date) - rider_since < 365 THEN 'new' WHEN CAST(requested_at AS date) - rider_since < 1095 THEN 'regular' ELSE 'veteran' END, avg(fare), avg(rating), count(*) FROM rides GROUP BY 1 ORDER BY 1;
-- platforms
SELECT CASE WHEN user_agent ILIKE '%iphone%' THEN 'iOS' WHEN user_agent ILIKE '%android%' THEN 'Android' ELSE 'other' END, date_trunc('month', requested_at), count(*) FROM rides GROUP BY 1, 2 ORDER BY 2, 3, 1;
-- app_versions
SELECT regexp_replace(user_agent, '^RideApp/(\d+\.\d+).*$', '\1'), count(*), avg(CASE WHEN state = 'payment_failed' THEN 1 ELSE 0 END) FROM rides GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 25;
-- postcodes
SELECT right(pickup_address, 5), count(*), sum(fare) FROM rides WHERE NOT is_airport GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 100;
-- address_suggestions
SELECT DISTINCT pickup_address FROM rides WHERE lower(pickup_address) LIKE '%12 lakeview%' ORDER BY 1 LIMIT 50;
-- complaints
SELECT city, count(*), avg(rating) FROM rides WHERE lower(feedback) LIKE '%refund%' OR lower(feedback) LIKE '%rude%' OR lower(feedback) LIKE '%charged twice%' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;
-- campaigns
SELECT upper(split_part(promo_code, '-', 1)), count(*), count(DISTINCT promo_code), sum(fare) FROM rides WHERE promo_code IS NOT NULL AND promo_code <> '' GROUP BY 1 ORDER BY 1;
-- series_labels
SELECT concat(city, ' / ', product), sum(distance_km), count(*) FROM rides WHERE state = 'completed' AND requested_at >= '2026-10-01' GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 40;
-- driver_ranking
SELECT driver_id, count(*), avg(rating), sum(fare * 0.75 + tip), max(dropped_off_at) FROM rides WHERE driver_id IS NOT NULL GROUP BY 1 HAVING count(rating) >= 50 ORDER BY 4 DESC, 1 LIMIT 100;
-- rides_per_rider
SELECT least(n, 20), count(*) FROM (SELECT count(*) AS n FROM rides WHERE state = 'completed' GROUP BY rider_id) AS riders GROUP BY 1 ORDER BY 1;
-- top_routes
SELECT pickup_address, product, count(*) FROM rides WHERE is_airport OR surge >= 2 GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 25;
-- share_of_total
SELECT city, sum(fare), sum(fare) / sum(sum(fare)) OVER () FROM rides GROUP BY 1 ORDER BY 2 DESC, 1;
-- pivot_with_totals
SELECT city, product, GROUPING(city, product), avg(surge), sum(passengers) FROM rides WHERE requested_at >= '2026-01-01' GROUP BY GROUPING SETS ((city, product), (city), (product), ()) ORDER BY 3, 1, 2;
-- speed_by_weekday
SELECT CAST(extract(isodow FROM picked_up_at) AS integer), avg(CAST(distance_km AS double precision) / greatest(date_part('epoch', dropped_off_at - picked_up_at), 60) * 3600) FROM rides WHERE dropped_off_at - picked_up_at > INTERVAL '2 minutes' GROUP BY 1 ORDER BY 1;
-- live_demand
SELECT floor(extract(epoch FROM requested_at) / 60) * 60, state, count(*) FROM rides WHERE requested_at BETWEEN '2026-12-30 06:00:00' AND '2026-12-30 18:00:00' GROUP BY 1, 2 ORDER BY 1, 2;
-- surge_heatmap
SELECT floor(extract(epoch FROM requested_at) / 21600) * 21600, surge, count(*) FROM rides WHERE product IN ('standard', 'comfort') AND requested_at >= '2026-06-01' GROUP BY 1, 2 ORDER BY 1, 2;
-- fare_quantiles
SELECT date_trunc('day', requested_at), percentile_cont(0.5) WITHIN GROUP (ORDER BY fare_cents), percentile_cont(0.95) WITHIN GROUP (ORDER BY fare_cents) FROM rides WHERE requested_at >= '2026-09-01' AND state = 'completed' GROUP BY 1 ORDER BY 1;
-- variable_values
SELECT DISTINCT city, product FROM rides ORDER BY 1, 2;
-- fingerprint
SELECT count(*), min(fare), max(fare), avg(fare), stddev_samp(fare), count(DISTINCT passengers), avg(length(feedback)), min(rider_since) FROM rides;
-- rider_history
SELECT * FROM rides WHERE rider_id = (SELECT rider_id FROM rides WHERE ride_id = 500000777) ORDER BY requested_at DESC, ride_id LIMIT 50;
-- bad_reviews
SELECT requested_at, city, driver_id, rating, substring(feedback, 1, 40) FROM rides WHERE rating <= 2 AND feedback IS NOT NULL AND (payment <> 'cash' OR payment IS NULL) ORDER BY requested_at DESC, ride_id LIMIT 200;
