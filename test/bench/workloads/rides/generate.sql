-- Two years of a taxi service's rides, stored as they were settled: up to an hour out of order.
CREATE MACRO place(key, salt) AS
    ['Ash','Birch','Castle','Dock','Elm','Ferry','Glen','Hill','Iron','Juniper','King','Lake','Mill','North','Oak',
     'Park','Queen','River','Stone','Union'][1 + pick(key, salt, 20)]
    || ['','wood','side','view','bridge','crest','mont','haven','brook','land'][1 + pick(key, salt + 1, 10)];
CREATE MACRO remark(key, salt) AS
    ['great driver','clean car','arrived late','took a long route','friendly and polite','music too loud','smooth ride',
     'I want a refund','Rude driver','helped with my bags','wrong pickup point','très bien','left my phone in the car',
     'charged twice','would ride again','air conditioning was broken'][skewed(key, salt, 17)];

CREATE TABLE requests AS
SELECT *, skewed(rider, 1, 61) AS town, skewed(rider, 1, 61) * 100000 + skewed(i, 2, 30000) AS spot,
       TIMESTAMP '2025-01-01' + to_milliseconds((pow(i / (10000000 * scale()), 0.8) * 730 * 86400000)::bigint
                                                + pick(i, 3, 3600000)) AS requested_at,
       unit(i, 4) < 0.88 AS completed, exp(unit(i, 5) * 2 + unit(i, 6) * 2) / 2 AS distance,
       CASE WHEN unit(i, 7) < 0.8 THEN 1 ELSE 1 + skewed(i, 8, 21) / 10 END AS surge,
       30 + skewed(i, 9, 40) * 10 + pick(i, 10, 200) AS wait
FROM (SELECT i, (pow(unit(i, 0), 2) * 1500000 * scale())::bigint AS rider
      FROM range((10000000 * scale())::bigint) t(i));

CREATE TABLE rides AS
SELECT 500000000 + i AS ride_id, requested_at,
       CASE WHEN completed THEN requested_at + to_seconds(wait) END AS picked_up_at,
       CASE WHEN completed THEN requested_at + to_seconds(wait + (distance * (80 + pick(i, 11, 120)))::bigint) END AS dropped_off_at,
       (draw(rider, 12) >> 20)::bigint AS rider_id, DATE '2025-01-01' - pick(rider, 13, 2500)::int AS rider_since,
       CASE WHEN completed OR unit(i, 14) < 0.5 THEN town * 10000 + pick(i, 15, 9000 // town) END AS driver_id,
       place(town, 16) || ' ' || ['City','Falls','Harbor','Springs'][1 + town % 4] AS city,
       (1 + pick(spot, 18, 900)) || ' ' || place(spot, 19) || ' ' || ['Street','Avenue','Road','Lane','Square'][skewed(spot, 21, 6)]
           || ', ' || (10000 + town * 1000 + pick(spot, 22, 40)) AS pickup_address,
       round(30 + unit(town, 23) * 20 + unit(spot, 24) * 0.4, 6) AS pickup_latitude,
       round(-120 + unit(town, 25) * 45 + unit(spot, 26) * 0.4, 6) AS pickup_longitude,
       ['standard','shared','comfort','van','premium','electric'][skewed(i, 27, 7)] AS product,
       CASE WHEN completed THEN 'completed'
            ELSE ['rider_cancelled','driver_cancelled','no_driver','payment_failed'][skewed(i, 28, 5)] END AS state,
       CASE WHEN completed THEN ['card','wallet','cash','business'][skewed(rider, 29, 5)] END AS payment,
       CASE WHEN unit(i, 30) < 0.07
            THEN ['WELCOME','Spring','friend','VIP'][skewed(i, 31, 5)] || '-' || skewed(i, 32, 3000) END AS promo_code,
       CASE WHEN completed THEN round(distance * 4) / 4 END AS distance_km, surge::decimal(3,1) AS surge,
       price::decimal(10,2) AS fare,
       CASE WHEN unit(i, 33) < 0.35 THEN price * skewed(i, 34, 6) * 0.05 ELSE price * 0 END::decimal(10,2) AS tip,
       (price * 100)::int AS fare_cents, skewed(i, 35, 5) AS passengers,
       CASE WHEN completed AND unit(i, 36) < 0.6 THEN 6 - skewed(i, 37, 6) END AS rating,
       unit(spot, 38) < 0.06 AS is_airport,
       'RideApp/' || (5 + pick(rider, 39, 3)) || '.' || skewed(rider, 40, 30) || '.' || pick(rider, 41, 4)
           || CASE WHEN unit(rider, 42) < 0.45 THEN ' (iPhone' || (11 + pick(rider, 43, 6)) || '; iOS ' || (16 + pick(rider, 44, 4))
                   WHEN unit(rider, 42) < 0.97 THEN ' (SM-' || skewed(rider, 43, 300) || '; Android ' || (11 + pick(rider, 44, 5))
                   ELSE ' (Web; Firefox ' || (120 + pick(rider, 44, 20)) END || ')' AS user_agent,
       CASE WHEN unit(i, 45) < 0.12 THEN remark(i, 46) || ', ' || remark(i, 47) || ' near ' || place(i, 48)
            || CASE WHEN unit(i, 50) < 0.5 THEN ' after ' || pick(i, 51, 60) || ' minutes, ' || remark(i, 52) ELSE '' END END AS feedback
FROM (SELECT *, CASE WHEN completed THEN round((2.5 + distance * 1.3 + unit(i, 53)) * surge, 2) END AS price FROM requests)
ORDER BY i;
