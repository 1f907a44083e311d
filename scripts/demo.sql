-- The demo: the same :rows sales in a heap table and a columnstore table, with sizes and query times.
CREATE EXTENSION columnstore;

CREATE TABLE sales_heap (
    sale_id     bigint,
    sold_at     timestamp,
    customer_id integer,
    country     text,
    channel     text,
    product     text,
    quantity    smallint,
    price       numeric(10,2),
    returned    boolean
) USING heap;
CREATE TABLE sales (LIKE sales_heap) USING columnstore;

\echo Generating :rows rows
INSERT INTO sales_heap
SELECT n,
       date_trunc('second', timestamp '2025-01-01' + interval '364 days' * n / :rows),
       1 + floor(random() * 200000),
       (ARRAY['US', 'DE', 'IN', 'BR', 'JP', 'GB', 'FR', 'NG', 'CA', 'MX'])[1 + floor(random() ^ 2 * 10)],
       (ARRAY['web', 'app', 'store'])[1 + floor(random() * 3)],
       'Product ' || floor(random() ^ 3 * 5000),
       1 + floor(random() ^ 4 * 12),
       2 + random() ^ 3 * 400,
       random() < 0.04
FROM generate_series(1, :rows) AS n;

\echo Copying them into a columnstore table
INSERT INTO sales SELECT * FROM sales_heap;
CALL columnstore.compact('sales');
VACUUM (ANALYZE) sales, sales_heap;

\echo
SELECT pg_size_pretty(heap) AS heap, pg_size_pretty(columnstore) AS columnstore,
       round(heap::numeric / columnstore, 1) || 'x' AS smaller
FROM pg_total_relation_size('sales_heap') AS heap, pg_total_relation_size('sales') AS columnstore;

-- The best of three runs of a query on a table, and its answer.
CREATE FUNCTION pg_temp.run(query text, source regclass, OUT ms numeric, OUT answer text)
LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
BEGIN
    FOR attempt IN 1..3 LOOP
        started := clock_timestamp();
        EXECUTE format('SELECT array_agg(q ORDER BY q)::text FROM (%s) q', format(query, source)) INTO answer;
        ms := least(ms, 1000 * extract(epoch FROM clock_timestamp() - started));
    END LOOP;
END $$;

SELECT name AS query, round(heap.ms, 1) AS "heap, ms", round(columnstore.ms, 1) AS "columnstore, ms",
       round(heap.ms / columnstore.ms, 1) || 'x' AS faster,
       heap.answer IS NOT DISTINCT FROM columnstore.answer AS "same answer"
FROM (VALUES
    ('revenue', 'SELECT sum(price * quantity) FROM %s WHERE NOT returned'),
    ('by country and channel', 'SELECT country, channel, count(*), avg(price) FROM %s GROUP BY 1, 2'),
    ('by month', 'SELECT date_trunc(''month'', sold_at), sum(price) FROM %s GROUP BY 1'),
    ('top ten products', 'SELECT product, sum(quantity) FROM %s GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10'),
    ('one week', 'SELECT count(*), max(price) FROM %s WHERE sold_at BETWEEN ''2025-06-02'' AND ''2025-06-09'''),
    ('one customer', 'SELECT count(*), sum(price) FROM %s WHERE customer_id = 4242')
) AS queries (name, query),
     pg_temp.run(query, 'sales_heap') AS heap, pg_temp.run(query, 'sales') AS columnstore;
