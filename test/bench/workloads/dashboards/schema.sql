CREATE TABLE sales (
    id bigint NOT NULL,
    created_at timestamp NOT NULL,
    customer uuid NOT NULL,
    email varchar(80) NOT NULL,
    country varchar(2) NOT NULL,
    city text,
    channel text NOT NULL,
    category text NOT NULL,
    product text NOT NULL,
    status text NOT NULL,
    coupon text,
    quantity integer NOT NULL,
    subtotal numeric(12,2) NOT NULL,
    discount numeric(12,2),
    rating real,
    is_gift boolean NOT NULL,
    shipped_at timestamp
);
CREATE TABLE requests (
    time timestamp NOT NULL,
    host text NOT NULL,
    service text NOT NULL,
    method text NOT NULL,
    path text NOT NULL,
    status smallint NOT NULL,
    duration_ms double precision NOT NULL,
    bytes bigint NOT NULL,
    cpu double precision,
    trace_id text NOT NULL,
    message text
);
