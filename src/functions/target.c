/*
 * target.c
 *		Find, open and check the tables that a function works on.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "am/am.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "compaction/attempt.h"
#include "functions/target.h"
#include "miscadmin.h"
#include "shims.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

Relation
cs_target_open(Oid relid, LOCKMODE mode)
{
	Relation rel = try_relation_open(relid, mode);

	if (rel == NULL || (cs_am_is_columnstore(rel) && !RELATION_IS_OTHER_TEMP(rel) &&
						(RelationIsPermanent(rel) || !RecoveryInProgress())))
		return rel;
	relation_close(rel, mode);
	return NULL;
}

static const char *
name_of(Oid relid)
{
	const char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return name;
}

static bool
is_columnstore(Oid relid, Oid method)
{
	HeapTuple tuple = SearchSysCache1(RELOID, relid);
	bool answer = HeapTupleIsValid(tuple) && ((Form_pg_class) GETSTRUCT(tuple))->relam == method &&
				  RELKIND_HAS_STORAGE(((Form_pg_class) GETSTRUCT(tuple))->relkind);

	if (HeapTupleIsValid(tuple))
		ReleaseSysCache(tuple);
	return answer;
}

void
cs_target_check_kind(Oid relid)
{
	if (!is_columnstore(relid, get_table_am_oid("columnstore", false)) &&
		get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a columnstore table", name_of(relid)));
}

List *
cs_target_expand(Oid relid)
{
	Oid		  method = get_table_am_oid("columnstore", false);
	List	 *relids = NIL;
	ListCell *cell;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return is_columnstore(relid, method) ? list_make1_oid(relid) : NIL;
	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
		if (is_columnstore(lfirst_oid(cell), method))
			relids = lappend_oid(relids, lfirst_oid(cell));
	return relids;
}

void
cs_target_visit(Oid relid, void (*visit)(Relation rel, void *argument), void *argument)
{
	ListCell *cell;

	foreach(cell, cs_target_expand(relid))
	{
		Relation rel = cs_target_open(lfirst_oid(cell), AccessShareLock);

		if (rel == NULL)
			continue;
		visit(rel, argument);
		relation_close(rel, AccessShareLock);
	}
}

bool
cs_target_may_maintain(Oid relid)
{
#if PG_VERSION_NUM >= 170000
	bool is_missing = false;

	if (pg_class_aclcheck_ext(relid, GetUserId(), ACL_MAINTAIN, &is_missing) == ACLCHECK_OK)
		return true;
#endif
	return object_ownercheck(RelationRelationId, relid, GetUserId()) ||
		   object_ownercheck(DatabaseRelationId, MyDatabaseId, GetUserId());
}

static void
refuse(AclResult why, Oid relid)
{
	aclcheck_error(why, get_relkind_objtype(get_rel_relkind(relid)), name_of(relid));
}

static void
check_owner(Oid relid)
{
	if (!object_ownercheck(RelationRelationId, relid, GetUserId()))
		refuse(ACLCHECK_NOT_OWNER, relid);
}

/* Checked first, so that others cannot queue for the lock, and again for what the wait changed. */
Relation
cs_target_open_owned(Oid relid, const char *command)
{
	PreventCommandIfReadOnly(command);
	check_owner(relid);
	LockRelationOid(relid, ShareUpdateExclusiveLock);
	check_owner(relid);
	return relation_open(relid, NoLock);
}

void
cs_target_check_maintain(Oid relid)
{
	if (!cs_target_may_maintain(relid))
		refuse(ACLCHECK_NOT_OWNER, relid);
}

bool
cs_target_admit_partition(Oid relid)
{
	if (cs_target_may_maintain(relid))
		return true;
	ereport(WARNING, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied to maintain \"%s\", skipping it", name_of(relid)));
	return false;
}

bool
cs_target_may_read(Oid relid, AttrNumber attno)
{
	return (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK ||
			(attno != InvalidAttrNumber &&
			 pg_attribute_aclcheck(relid, attno, GetUserId(), ACL_SELECT) == ACLCHECK_OK)) &&
		   check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED;
}

bool
cs_target_may_see_failures(Oid relid)
{
	return object_ownercheck(RelationRelationId, relid, GetUserId()) ||
		   cs_target_may_read(relid, InvalidAttrNumber);
}

ErrorData *
cs_target_hide_failure(Relation rel, ErrorData *error)
{
	ErrorData *hidden;

	if (cs_attempt_was_interrupted(error))
		return error;
	hidden = palloc(sizeof(ErrorData));
	*hidden = (ErrorData){
		.elevel = ERROR,
		.output_to_server = error->output_to_server,
		.output_to_client = error->output_to_client,
		.sqlerrcode = ERRCODE_DATA_EXCEPTION,
		.message = psprintf("a policy of table \"%s\" failed", RelationGetRelationName(rel)),
		.detail = "Only its owner and those who may read all its rows can see why."};
	return hidden;
}

void
cs_target_check_inspect(Oid relid)
{
	bool is_missing = false;

	if (pg_class_aclcheck_ext(relid, GetUserId(), ACL_SELECT, &is_missing) != ACLCHECK_OK &&
		!is_missing && !has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))
		refuse(ACLCHECK_NO_PRIV, relid);
}
