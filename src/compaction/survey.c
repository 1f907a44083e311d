/*
 * survey.c
 *		Scan pg_class for the tables of our access method.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "commands/defrem.h"
#include "compaction/survey.h"

List *
cs_survey_tables(void)
{
	Oid			  method = get_table_am_oid("columnstore", true);
	Relation	  classes = table_open(RelationRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(classes, 0, NULL);
	List		 *relids = NIL;
	HeapTuple	  tuple;

	while (OidIsValid(method) && (tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
		if (((Form_pg_class) GETSTRUCT(tuple))->relam == method &&
			RELKIND_HAS_STORAGE(((Form_pg_class) GETSTRUCT(tuple))->relkind))
			relids = lappend_oid(relids, ((Form_pg_class) GETSTRUCT(tuple))->oid);
	table_endscan(scan);
	table_close(classes, AccessShareLock);
	return relids;
}
