CREATE TABLE countries (country_id integer NOT NULL, country text NOT NULL, continent text NOT NULL) USING heap;
CREATE TABLE customers (customer_id integer NOT NULL, name text NOT NULL, country_id integer NOT NULL, segment text NOT NULL, credit numeric(12,2) NOT NULL) USING heap;
CREATE TABLE vendors (vendor_id integer NOT NULL, name text NOT NULL, country_id integer NOT NULL) USING heap;
CREATE TABLE products (product_id integer NOT NULL, name text NOT NULL, brand text NOT NULL, category text NOT NULL, cost numeric(12,2) NOT NULL) USING heap;
CREATE TABLE orders (order_id bigint NOT NULL, customer_id integer NOT NULL, ordered_on date NOT NULL, channel text NOT NULL, note text);
CREATE TABLE items (order_id bigint NOT NULL, position smallint NOT NULL, product_id integer NOT NULL, vendor_id integer NOT NULL, quantity integer NOT NULL, price numeric(12,2) NOT NULL, discount numeric(4,2) NOT NULL, tax numeric(4,2) NOT NULL, shipped_on date NOT NULL, promised_on date NOT NULL, carrier text NOT NULL, returned boolean NOT NULL);
