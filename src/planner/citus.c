/*
 * citus.c
 *		Look for a query's tables in the catalog of Citus.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "nodes/nodeFuncs.h"
#include "planner/citus.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

/* Its first column is the table. */
#define MANAGED "pg_dist_partition"

static bool
is_managed(Oid relid)
{
	Oid		 index = get_relname_relid(MANAGED "_logical_relid_index", PG_CATALOG_NAMESPACE);
	Relation catalog =
		table_open(get_relname_relid(MANAGED, PG_CATALOG_NAMESPACE), AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	bool		found;

	ScanKeyInit(&key, 1, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, index, OidIsValid(index), NULL, 1, &key);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

static bool
reads_managed(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_RELATION &&
			   is_managed(((RangeTblEntry *) node)->relid);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, reads_managed, NULL, QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, reads_managed, NULL);
}

bool
cs_citus_is_installed(void)
{
	return OidIsValid(get_relname_relid(MANAGED, PG_CATALOG_NAMESPACE));
}

bool
cs_citus_distributes(Query *query)
{
	return cs_citus_is_installed() && reads_managed((Node *) query, NULL);
}
