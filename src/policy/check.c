/*
 * check.c
 *		Refuse policies that make no sense, or that would break a table's rules.
 *
 * Policies fire no triggers, and foreign keys are triggers.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "am/am.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "policy/check.h"
#include "policy/query.h"
#include "policy/sorter.h"
#include "shims.h"
#include "storage/age.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#define BIT(kind) (1 << (kind))

/* The options that each one is of no use without. */
static const int needs[CS_NTEXT_KINDS] = {[CS_TEXT_TTL] = BIT(CS_TEXT_TIME_COLUMN),
										  [CS_TEXT_KEEP_LATEST] = BIT(CS_TEXT_TIME_COLUMN),
										  [CS_TEXT_KEEP_VERSIONS] = BIT(CS_TEXT_KEEP_LATEST),
										  [CS_TEXT_COMPACT_AFTER] =
											  BIT(CS_TEXT_TIME_COLUMN) | BIT(CS_TEXT_COMPACT_QUERY),
										  [CS_TEXT_COLD_AFTER] = BIT(CS_TEXT_TIME_COLUMN)};

static void
check_ttl(Relation rel, const Query *query)
{
	const Interval *ttl = DatumGetIntervalP(cs_definition_value(query));

	cs_age_check_interval(rel, query);
	if (ttl->month == 0 && ttl->day == 0 && ttl->time == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"ttl\" cannot be zero"),
				errhint("To keep rows for ever, use columnstore.reset()."));
}

static void
check_key(Relation rel, const Query *query)
{
	Bitmapset *seen = NULL;
	ListCell  *cell;

	if (list_length(query->targetList) > INDEX_MAX_KEYS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("option \"keep_latest\" cannot have more than %d columns", INDEX_MAX_KEYS));
	foreach(cell, query->targetList != NIL ? query->targetList : list_make1(NULL))
	{
		const Var *column = lfirst(cell) ? (Var *) lfirst_node(TargetEntry, cell)->expr : NULL;

		if (column == NULL || !IsA(column, Var) || bms_is_member(column->varattno, seen))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option \"keep_latest\" must be a list of different columns"));
		seen = bms_add_member(seen, column->varattno);
		cs_sorter_operator(column->vartype);
	}
}

static void
check_versions(Relation rel, const Query *query)
{
	if (DatumGetInt32(cs_definition_value(query)) < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"keep_versions\" must be at least 1"));
}

void
cs_check_init(void)
{
	cs_definition_set_check(CS_TEXT_TIME_COLUMN, cs_age_check_column);
	cs_definition_set_check(CS_TEXT_TTL, check_ttl);
	cs_definition_set_check(CS_TEXT_KEEP_LATEST, check_key);
	cs_definition_set_check(CS_TEXT_KEEP_VERSIONS, check_versions);
	cs_definition_set_check(CS_TEXT_COMPACT_QUERY, cs_query_check);
	cs_definition_set_check(CS_TEXT_COMPACT_AFTER, cs_age_check_interval);
	cs_definition_set_check(CS_TEXT_COLD_AFTER, cs_age_check_interval);
	cs_definition_set_check(CS_TEXT_TIME_ZONE, cs_age_check_zone);
}

/* The options that a policy goes by, where they are set. */
static int
options_of(Relation rel, CsTextKind policy)
{
	if (policy != CS_TEXT_COMPACT_QUERY)
		return BIT(policy) | needs[policy] |
			   (policy == CS_TEXT_KEEP_LATEST ? BIT(CS_TEXT_KEEP_VERSIONS) : 0);
	return cs_definition_of(rel, CS_TEXT_COMPACT_AFTER) != NULL ?
			   BIT(CS_TEXT_COMPACT_AFTER) | needs[CS_TEXT_COMPACT_AFTER] :
			   BIT(policy);
}

bool
cs_policy_is_in_force(Relation rel, CsTextKind policy)
{
	return cs_definition_of(rel, policy) != NULL &&
		   (!(options_of(rel, policy) & BIT(CS_TEXT_TIME_COLUMN)) ||
			cs_definition_of(rel, CS_TEXT_TIME_COLUMN) != NULL);
}

void
cs_check_needs(Relation rel, CsTextKind option)
{
	const CsDefinition *definition = cs_definition_of(rel, option);

	if (definition == NULL || definition->source != RelationGetRelid(rel))
		return;
	for (CsTextKind other = 0; other < CS_NTEXT_KINDS; other++)
		if ((needs[option] & BIT(other)) && cs_definition_of(rel, other) == NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option \"%s\" needs option \"%s\"", cs_text_kind_name(option),
						   cs_text_kind_name(other)));
}

/* The check of a deferrable unique constraint is made at once. */
static bool
would_bypass(CsTextKind policy, const FormData_pg_trigger *trigger)
{
	return trigger->tgfoid != F_UNIQUE_KEY_RECHECK &&
		   (TRIGGER_FOR_DELETE(trigger->tgtype) ||
			(policy == CS_TEXT_COMPACT_QUERY && TRIGGER_FOR_INSERT(trigger->tgtype)));
}

static void
refuse_trigger(Relation rel, CsTextKind policy, const FormData_pg_trigger *trigger)
{
	bool is_key = RI_FKey_trigger_type(trigger->tgfoid) != RI_TRIGGER_NONE;

	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("table \"%s\" cannot have both option \"%s\" and %s \"%s\"",
				   RelationGetRelationName(rel), cs_text_kind_name(policy),
				   is_key ? "foreign key" : "trigger",
				   is_key ? get_constraint_name(trigger->tgconstraint) : NameStr(trigger->tgname)),
			errdetail("The policy would %s rows without %s it.",
					  TRIGGER_FOR_DELETE(trigger->tgtype) ? "delete" : "insert",
					  is_key ? "checking" : "firing"));
}

/* An ancestor's statement triggers count too.  Its relcache entry would need a lock. */
static void
check_triggers(Relation rel, CsTextKind policy)
{
	Relation  catalog = table_open(TriggerRelationId, AccessShareLock);
	ListCell *level;

	if (rel->rd_rel->relkind == RELKIND_MATVIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("materialized view \"%s\" cannot have option \"%s\"",
					   RelationGetRelationName(rel), cs_text_kind_name(policy)));
	foreach(level, cs_label_levels(rel))
	{
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple	tuple;

		ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
					lfirst_oid(level));
		scan = systable_beginscan(catalog, TriggerRelidNameIndexId, true, NULL, 1, &key);
		while ((tuple = systable_getnext(scan)) != NULL)
			if (would_bypass(policy, (Form_pg_trigger) GETSTRUCT(tuple)))
				refuse_trigger(rel, policy, (Form_pg_trigger) GETSTRUCT(tuple));
		systable_endscan(scan);
	}
	table_close(catalog, AccessShareLock);
}

void
cs_check_policy(Relation rel, CsTextKind policy)
{
	int options = options_of(rel, policy) | BIT(CS_TEXT_TIME_ZONE);

	for (CsTextKind kind = 0; kind < CS_NTEXT_KINDS; kind++)
	{
		const CsDefinition *definition = options & BIT(kind) ? cs_definition_of(rel, kind) : NULL;

		if (definition != NULL && definition->query == NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("option \"%s\" cannot be used: %s", cs_text_kind_name(kind),
						   definition->problem),
					errhint("Set it again with columnstore.configure()."));
	}
	if (policy == CS_TEXT_COLD_AFTER)
		return;
	check_triggers(rel, policy);
	CheckCmdReplicaIdentity(rel, CMD_DELETE);
}

void
cs_check_triggers(Oid relid)
{
	static const CsTextKind policies[] = {CS_TEXT_TTL, CS_TEXT_KEEP_LATEST, CS_TEXT_COMPACT_QUERY};
	ListCell			   *cell;

	foreach(cell, get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ?
					  find_all_inheritors(relid, NoLock, NULL) :
					  list_make1_oid(relid))
	{
		Relation rel = get_rel_relkind(lfirst_oid(cell)) != '\0' ?
						   try_relation_open(lfirst_oid(cell), AccessShareLock) :
						   NULL;

		if (rel == NULL)
			continue;
		for (int i = 0; i < lengthof(policies); i++)
			if ((cs_am_is_columnstore(rel) || rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE) &&
				cs_policy_is_in_force(rel, policies[i]))
				check_triggers(rel, policies[i]);
		relation_close(rel, AccessShareLock);
	}
}
