-- Three years of a shop's sales and a week of its servers' requests, both in the order in which they happened.
CREATE MACRO name(key, salt) AS
    ['Al','Bre','Cor','Dun','El','Fen','Gal','Har','Is','Jor','Kel','Lin','Mar','Nor','Os','Pem'][1 + pick(key, salt, 16)]
    || ['a','e','i','o','u','ai','ou','y'][1 + pick(key, salt + 1, 8)]
    || ['ton','wick','ford','dale','mere','by','stead','holm','gate','field','port','ley'][1 + pick(key, salt + 2, 12)];

CREATE TABLE sales AS
SELECT i + 1 AS id, created_at, md5(buyer::text)::uuid AS customer,
       lower(name(buyer, 10)) || buyer || '@' || lower(name(skewed(buyer, 13, 400), 14)) || '.example' AS email,
       chr(65 + (skewed(town, 17, 60) % 26)::int) || chr(65 + (skewed(town, 17, 60) // 26)::int) AS country,
       CASE WHEN unit(buyer, 18) < 0.97 THEN name(town, 19) || ' ' || name(town, 22) END AS city,
       ['Organic','Search','Social','Affiliate','Email','Store'][skewed(i, 25, 7)] AS channel,
       name(item % 24, 26) || ' goods' AS category,
       name(item, 29) || ' ' || name(item, 32) || ' ' || item AS product,
       ['delivered','shipped','returned','cancelled'][1 + floor(4 * pow(unit(i, 35), 6))::int] AS status,
       CASE WHEN unit(i, 36) < 0.15 THEN 'SAVE' || skewed(i, 37, 300) END AS coupon,
       quantity, (quantity * (199 + skewed(item, 38, 30000)) / 100)::decimal(12,2) AS subtotal,
       CASE WHEN unit(i, 36) < 0.15 THEN (pick(i, 39, 2000) / 100)::decimal(12,2) END AS discount,
       CASE WHEN unit(i, 40) < 0.3 THEN 1 + pick(i, 41, 9) / 2 END::real AS rating,
       unit(i, 42) < 0.08 AS is_gift,
       CASE WHEN unit(i, 43) < 0.95 THEN created_at + to_seconds(3600 + skewed(i, 44, 900000)) END AS shipped_at
FROM (SELECT *, skewed(buyer, 2, 12000) AS town
      FROM (SELECT i, (pow(unit(i, 1), 2) * 900000 * scale())::bigint AS buyer, skewed(i, 3, 40000) AS item,
                   skewed(i, 4, 9)::int AS quantity,
                   TIMESTAMP '2024-01-01' + to_seconds((pow(i / (5000000 * scale()), 0.8) * 94600000)::bigint) AS created_at
            FROM range((5000000 * scale())::bigint) t(i)))
ORDER BY id;

CREATE TABLE requests AS
SELECT TIMESTAMP '2026-09-01' + to_milliseconds((i * 120.96 / scale())::bigint + pick(i, 50, 100)) AS time,
       'node-' || lpad(node::text, 3, '0') || '.prod' AS host,
       lower(name(node % 18, 51)) || '-api' AS service,
       ['GET','POST','PUT','DELETE'][1 + floor(4 * pow(unit(i, 54), 4))::int] AS method,
       '/v1/' || lower(name(skewed(i, 55, 80), 56)) || CASE WHEN unit(i, 59) < 0.4 THEN '/' || skewed(i, 60, 200000) ELSE '' END AS path,
       status, round(exp(unit(i, 61) * unit(i, 62) * 8), 2) AS duration_ms, 200 + skewed(i, 63, 2000000) AS bytes,
       CASE WHEN unit(i, 64) < 0.98 THEN 100 * unit(i, 65) * unit(node, 66) END AS cpu,
       left(md5((i // 3)::text), 16) AS trace_id,
       CASE WHEN status >= 400
            THEN ['upstream Timeout after ', 'no such record ', 'connection reset by peer ', 'quota exceeded for '][1 + pick(i, 67, 4)]
                 || pick(i, 68, 50000) END AS message
FROM (SELECT i, pick(i, 69, 200) AS node,
             [200,201,304,404,400,500,503][1 + floor(7 * pow(unit(i, 70), 12))::int] AS status
      FROM range((5000000 * scale())::bigint) t(i))
ORDER BY i;
