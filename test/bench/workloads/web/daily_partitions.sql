CREATE TABLE pageviews (
    view_id bigint NOT NULL,
    site_id integer NOT NULL,
    day date NOT NULL,
    ts timestamp NOT NULL,
    visitor_id bigint NOT NULL,
    ip integer NOT NULL,
    region_id integer NOT NULL,
    url text NOT NULL,
    url_hash bigint NOT NULL,
    title text NOT NULL,
    referrer text NOT NULL,
    referrer_hash bigint NOT NULL,
    search_phrase text NOT NULL,
    search_engine smallint NOT NULL,
    ad_network smallint NOT NULL,
    source smallint NOT NULL,
    phone_vendor smallint NOT NULL,
    phone_model text NOT NULL,
    screen_width smallint NOT NULL,
    window_width smallint NOT NULL,
    window_height smallint NOT NULL,
    is_reload smallint NOT NULL,
    is_link smallint NOT NULL,
    is_download smallint NOT NULL,
    is_bot smallint NOT NULL,
    load_seconds double precision,
    revenue numeric(12,2)
) PARTITION BY RANGE (day);
CREATE TABLE pageviews_01 PARTITION OF pageviews FOR VALUES FROM ('2026-07-01') TO ('2026-07-02');
CREATE TABLE pageviews_02 PARTITION OF pageviews FOR VALUES FROM ('2026-07-02') TO ('2026-07-03');
CREATE TABLE pageviews_03 PARTITION OF pageviews FOR VALUES FROM ('2026-07-03') TO ('2026-07-04');
CREATE TABLE pageviews_04 PARTITION OF pageviews FOR VALUES FROM ('2026-07-04') TO ('2026-07-05');
CREATE TABLE pageviews_05 PARTITION OF pageviews FOR VALUES FROM ('2026-07-05') TO ('2026-07-06');
CREATE TABLE pageviews_06 PARTITION OF pageviews FOR VALUES FROM ('2026-07-06') TO ('2026-07-07');
CREATE TABLE pageviews_07 PARTITION OF pageviews FOR VALUES FROM ('2026-07-07') TO ('2026-07-08');
CREATE TABLE pageviews_08 PARTITION OF pageviews FOR VALUES FROM ('2026-07-08') TO ('2026-07-09');
CREATE TABLE pageviews_09 PARTITION OF pageviews FOR VALUES FROM ('2026-07-09') TO ('2026-07-10');
CREATE TABLE pageviews_10 PARTITION OF pageviews FOR VALUES FROM ('2026-07-10') TO ('2026-07-11');
CREATE TABLE pageviews_11 PARTITION OF pageviews FOR VALUES FROM ('2026-07-11') TO ('2026-07-12');
CREATE TABLE pageviews_12 PARTITION OF pageviews FOR VALUES FROM ('2026-07-12') TO ('2026-07-13');
CREATE TABLE pageviews_13 PARTITION OF pageviews FOR VALUES FROM ('2026-07-13') TO ('2026-07-14');
CREATE TABLE pageviews_14 PARTITION OF pageviews FOR VALUES FROM ('2026-07-14') TO ('2026-07-15');
CREATE TABLE pageviews_15 PARTITION OF pageviews FOR VALUES FROM ('2026-07-15') TO ('2026-07-16');
CREATE TABLE pageviews_16 PARTITION OF pageviews FOR VALUES FROM ('2026-07-16') TO ('2026-07-17');
CREATE TABLE pageviews_17 PARTITION OF pageviews FOR VALUES FROM ('2026-07-17') TO ('2026-07-18');
CREATE TABLE pageviews_18 PARTITION OF pageviews FOR VALUES FROM ('2026-07-18') TO ('2026-07-19');
CREATE TABLE pageviews_19 PARTITION OF pageviews FOR VALUES FROM ('2026-07-19') TO ('2026-07-20');
CREATE TABLE pageviews_20 PARTITION OF pageviews FOR VALUES FROM ('2026-07-20') TO ('2026-07-21');
CREATE TABLE pageviews_21 PARTITION OF pageviews FOR VALUES FROM ('2026-07-21') TO ('2026-07-22');
CREATE TABLE pageviews_22 PARTITION OF pageviews FOR VALUES FROM ('2026-07-22') TO ('2026-07-23');
CREATE TABLE pageviews_23 PARTITION OF pageviews FOR VALUES FROM ('2026-07-23') TO ('2026-07-24');
CREATE TABLE pageviews_24 PARTITION OF pageviews FOR VALUES FROM ('2026-07-24') TO ('2026-07-25');
CREATE TABLE pageviews_25 PARTITION OF pageviews FOR VALUES FROM ('2026-07-25') TO ('2026-07-26');
CREATE TABLE pageviews_26 PARTITION OF pageviews FOR VALUES FROM ('2026-07-26') TO ('2026-07-27');
CREATE TABLE pageviews_27 PARTITION OF pageviews FOR VALUES FROM ('2026-07-27') TO ('2026-07-28');
CREATE TABLE pageviews_28 PARTITION OF pageviews FOR VALUES FROM ('2026-07-28') TO ('2026-07-29');
CREATE TABLE pageviews_29 PARTITION OF pageviews FOR VALUES FROM ('2026-07-29') TO ('2026-07-30');
CREATE TABLE pageviews_30 PARTITION OF pageviews FOR VALUES FROM ('2026-07-30') TO ('2026-07-31');
CREATE TABLE pageviews_31 PARTITION OF pageviews FOR VALUES FROM ('2026-07-31') TO ('2026-08-01');
