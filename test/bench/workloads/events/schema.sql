CREATE TABLE events (
    id bigint NOT NULL,
    ts timestamp NOT NULL,
    tags text[] NOT NULL,
    payload jsonb NOT NULL
);
CREATE TABLE countries (
    code text NOT NULL,
    region text NOT NULL
);
