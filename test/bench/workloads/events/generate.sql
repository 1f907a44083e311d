-- A month of a shop's tracking events, in the order in which they came: as documents, and as their flat twin.
CREATE MACRO word(key, salt) AS
    ['al','bre','cor','dun','el','fen','gal','har','is','jor','kel','lin','mar','nor','os','pem'][1 + pick(key, salt, 16)]
    || ['a','e','i','o','u','ai','ou','y'][1 + pick(key, salt + 1, 8)]
    || ['ton','wick','ford','dale','mere','by','stead','holm','gate','field','port','ley'][1 + pick(key, salt + 2, 12)];
CREATE MACRO country(n) AS chr(65 + (n % 26)::int) || chr(65 + (n // 26)::int);

-- Members of an object, of which those with no value are left out.
CREATE MACRO raw(key, value) AS '"' || key || '":' || value;
CREATE MACRO str(key, value) AS raw(key, '"' || value || '"');
CREATE MACRO obj(key, members) AS raw(key, '{' || nullif(members, '') || '}');

CREATE VIEW countries AS SELECT country(n), 'region ' || word(n % 9, 1) FROM range(1, 120) t(n);

CREATE VIEW facts AS
SELECT i + 1 AS id, TIMESTAMP '2026-09-01' + to_milliseconds((i * 518.4 / scale())::bigint + pick(i, 10, 400)) AS ts,
       list_transform(range(pick(i, 11, 5)), lambda k: word(skewed(i * 8 + k, 12, 1000), 13)) AS tags,
       type, 1000000000 + i * 3 + pick(i, 16, 3) AS seq, left(md5(visit::text), 16) AS session,
       CASE WHEN known THEN person END AS user_id,
       CASE WHEN known THEN ['free','plus','pro','team'][skewed(person, 17, 5)] END AS user_plan,
       CASE WHEN known AND unit(person, 18) < 0.6 THEN 18 + pick(person, 19, 60) END AS user_age,
       CASE WHEN known THEN unit(person, 20) < 0.7 END AS user_verified,
       ['Android','iOS','Windows','macOS','Linux'][skewed(person, 21, 6)] AS device_os,
       ['Chrome','Safari','Firefox','Edge','Opera','Brave'][skewed(person, 22, 7)] AS device_browser,
       (140 - skewed(person, 23, 30)) || '.0.' || skewed(person, 24, 20) AS device_version,
       [390,1920,412,1366,1536,2560][skewed(person, 25, 7)] AS screen_w,
       [844,1080,915,768,864,1440][skewed(person, 25, 7)] AS screen_h,
       country(skewed(town, 26, 120)) AS geo_country,
       CASE WHEN located THEN word(town, 27) || ' ' || word(town, 30) END AS geo_city,
       CASE WHEN located THEN (120 * unit(town, 33) - 55)::decimal(7,4) END AS geo_lat,
       CASE WHEN located THEN (340 * unit(town, 34) - 170)::decimal(7,4) END AS geo_lon,
       '/' || word(page % 40, 35) || '/' || word(page, 38) || '-' || page AS page_path,
       CASE WHEN unit(visit, 41) < 0.45 THEN 'https://' || word(skewed(visit, 42, 3000), 43) || '.example/' END AS page_referrer,
       CASE WHEN type = 'view' THEN 40 + floor(exp(unit(i, 46) * unit(i, 47) * 9))::int END AS load_ms,
       CASE WHEN unit(visit, 48) < 0.2 THEN ['search','mail','social','partner'][skewed(visit, 49, 5)] END AS utm_source,
       CASE WHEN unit(visit, 48) < 0.2 THEN word(skewed(visit, 50, 200), 51) END AS utm_campaign,
       CASE type WHEN 'scroll' THEN pick(i, 54, 101)::text WHEN 'search' THEN word(skewed(i, 55, 1500), 56)
                 WHEN 'click' THEN (unit(i, 59) < 0.3)::text END AS value,
       CASE WHEN type = 'error' THEN [404,500,403,502,429][skewed(i, 60, 6)] END AS error_code,
       CASE WHEN type = 'error'
            THEN ['timeout after ', 'no such record ', 'connection reset by peer '][1 + pick(i, 61, 3)] || pick(i, 62, 50000)
       END AS error_message,
       CASE WHEN unit(visit, 63) < 0.02 THEN 'exp_' || (i // (5000 * scale()) + pick(visit, 64, 20))::bigint END AS experiment,
       CASE WHEN unit(visit, 63) < 0.02 THEN ['a','b'][1 + pick(person, 65, 2)] END AS experiment_arm,
       CASE WHEN type = 'order' THEN list_sum(list_transform(items, lambda x: x.quantity * x.price))::decimal(12,2) END AS order_total,
       CASE WHEN type = 'order' THEN ['USD','EUR','GBP','JPY'][skewed(town, 66, 5)] END AS order_currency,
       len(items) AS nitems, items
FROM (SELECT *, skewed(person, 6, 12000) AS town, unit(person, 7) < 0.8 AS known, unit(visit, 8) < 0.9 AS located,
             CASE WHEN type IN ('cart', 'order') THEN list_transform(range(skewed(i, 67, 7)), lambda k: {
                 sku: 'SKU-' || (100000 + skewed(i * 8 + k, 68, 20000)), quantity: skewed(i * 8 + k, 69, 6),
                 price: ((199 + skewed(skewed(i * 8 + k, 68, 20000), 70, 30000)) / 100)::decimal(12,2)}) END AS items
      FROM (SELECT *, 1 + (pow(unit(visit, 3), 2) * 600000 * scale())::bigint AS person
            FROM (SELECT i, i // 7 + pick(i, 2, 300) AS visit, skewed(i, 4, 30000) AS page,
                         ['view','click','scroll','cart','search','order','error'][skewed(i, 5, 8)] AS type
                  FROM range((5000000 * scale())::bigint) t(i))));

CREATE VIEW flat_events AS SELECT * EXCLUDE (items) REPLACE ('{' || array_to_string(tags, ',') || '}' AS tags) FROM facts;
CREATE VIEW flat_items AS SELECT id, unnest(items, recursive := true) FROM facts;

-- "value" is a number, a string or a boolean; "referrer" may be null; each experiment is a key of its own.
CREATE VIEW events AS
SELECT id, ts, '{' || array_to_string(tags, ',') || '}', '{' || concat_ws(',',
    str('type', type), raw('seq', seq), str('session', session),
    obj('user', concat_ws(',', raw('id', user_id), str('plan', user_plan), raw('age', user_age), raw('verified', user_verified))),
    obj('device', concat_ws(',', str('os', device_os), str('browser', device_browser), str('version', device_version),
                            obj('screen', concat_ws(',', raw('w', screen_w), raw('h', screen_h))))),
    obj('geo', concat_ws(',', str('country', geo_country), str('city', geo_city), raw('lat', geo_lat), raw('lon', geo_lon))),
    obj('page', concat_ws(',', str('path', page_path), coalesce(str('referrer', page_referrer), '"referrer":null'),
                          raw('load_ms', load_ms))),
    obj('utm', concat_ws(',', str('source', utm_source), str('campaign', utm_campaign))),
    CASE WHEN type = 'search' THEN str('value', value) ELSE raw('value', value) END,
    obj('error', concat_ws(',', raw('code', error_code), str('message', error_message))),
    obj('experiments', str(experiment, experiment_arm)),
    obj('order', concat_ws(',', raw('total', order_total), str('currency', order_currency))),
    raw('items', '[' || array_to_string(list_transform(items, lambda x:
        '{' || concat_ws(',', str('sku', x.sku), raw('quantity', x.quantity), raw('price', x.price)) || '}'), ',') || ']')) || '}'
FROM facts;
