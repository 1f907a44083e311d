# The hook that guards stored definitions sees all DDL, even that on an object which has just gone.

setup { CREATE TYPE mood AS ENUM ('low'); }
teardown { DELETE FROM pg_enum WHERE enumtypid NOT IN (SELECT oid FROM pg_type); }

session dropper
step drop { BEGIN; DROP TYPE mood; }
step commit { COMMIT; }

session alterer
step add_value { ALTER TYPE mood ADD VALUE 'high'; }

permutation drop add_value commit
