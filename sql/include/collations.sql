-- On a server without ICU, "C" stands in for the collations that the tests name.
SELECT format('CREATE COLLATION %I FROM "C"', name) FROM unnest('{en-x-icu, tr-x-icu, lt-x-icu}'::text[]) name
WHERE to_regcollation(quote_ident(name)) IS NULL \gexec
