CREATE TABLE flat_events (
    id bigint NOT NULL,
    ts timestamp NOT NULL,
    tags text[] NOT NULL,
    type text NOT NULL,
    seq bigint NOT NULL,
    session text NOT NULL,
    user_id integer,
    user_plan text,
    user_age integer,
    user_verified boolean,
    device_os text NOT NULL,
    device_browser text NOT NULL,
    device_version text NOT NULL,
    screen_w integer NOT NULL,
    screen_h integer NOT NULL,
    geo_country text NOT NULL,
    geo_city text,
    geo_lat numeric(7,4),
    geo_lon numeric(7,4),
    page_path text NOT NULL,
    page_referrer text,
    load_ms integer,
    utm_source text,
    utm_campaign text,
    value text,
    error_code integer,
    error_message text,
    experiment text,
    experiment_arm text,
    order_total numeric(12,2),
    order_currency text,
    nitems integer
);
CREATE TABLE flat_items (
    event_id bigint NOT NULL,
    sku text NOT NULL,
    quantity integer NOT NULL,
    price numeric(12,2) NOT NULL
);
CREATE TABLE countries (
    code text NOT NULL,
    region text NOT NULL
);
