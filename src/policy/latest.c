/*
 * latest.c
 *		The options keep_latest and keep_versions: delete all but each key's newest rows.
 *
 * A key's rows may lie in any partition, so one run takes all that have the same
 * definition.  It sorts the rows whose keys have had a new row since the last run.
 * Of equal times the row inserted last is the newer.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "am/am.h"
#include "catalog/pg_inherits.h"
#include "compaction/progress.h"
#include "encoding/hash.h"
#include "executor/executor.h"
#include "policy/check.h"
#include "policy/keys.h"
#include "policy/rows.h"
#include "policy/sorter.h"
#include "storage/lmgr.h"
#include "storage/owner.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

/* The numbers that follow the key.  They are inverted, so that the newest row comes first. */
enum
{
	NUMBER_TIME,
	NUMBER_MEMBER,
	NUMBER_ROWID,
	NNUMBERS
};

/* One of the tables whose rows compete. */
typedef struct Member
{
	Relation	rel;
	List	   *key; /* TargetEntries of Vars */
	CsCutoff	time;
	int			nversions;
	uint64		hash;
	CsWatermark watermark;
} Member;

/* This changes when a partition is attached, whose rows have then yet to meet the others'. */
static TransactionId
catalog_version(Relation rel)
{
	HeapTuple	  tuple = SearchSysCache1(RELOID, RelationGetRelid(rel));
	TransactionId xmin;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", RelationGetRelid(rel));
	xmin = HeapTupleHeaderGetRawXmin(tuple->t_data);
	ReleaseSysCache(tuple);
	return xmin;
}

static Member *
make_member(const CsPolicyRun *run, Relation rel)
{
	const CsDefinition *key = cs_definition_of(rel, CS_TEXT_KEEP_LATEST);
	const CsDefinition *time = cs_definition_of(rel, CS_TEXT_TIME_COLUMN);
	const CsDefinition *versions = cs_definition_of(rel, CS_TEXT_KEEP_VERSIONS);
	Member			   *member = palloc(sizeof(Member));
	uint64				parts[4];

	*member = (Member){rel, key->query->targetList, cs_age_of_column(rel, cs_age_column(rel)),
					   versions != NULL ? DatumGetInt32(cs_definition_value(versions->query)) : 1};
	parts[0] = key->hash + key->source;
	parts[1] = time->hash;
	parts[2] = member->nversions;
	parts[3] = catalog_version(rel);
	member->hash = cs_hash_slice((CsSlice){(char *) parts, sizeof(parts)});
	member->watermark = cs_run_watermark(run, rel, member->hash);
	return member;
}

static bool
has_same_source(Relation a, Relation b, CsTextKind kind)
{
	const CsDefinition *x = cs_definition_of(a, kind);
	const CsDefinition *y = cs_definition_of(b, kind);

	return x != NULL && y != NULL && x->source == y->source;
}

/* Waiting for a partition while holding another could deadlock with DDL on their parent. */
static Relation
open_sibling(const CsPolicyRun *run, Oid relid)
{
	LOCKMODE mode = run->is_preview ? AccessShareLock : RowExclusiveLock;

	if (!ConditionalLockRelationOid(relid, mode))
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
				errmsg("could not obtain lock on relation \"%s\"", get_rel_name(relid)));
	return try_relation_open(relid, NoLock);
}

/* In the order of their OIDs, which decides between equal times. */
static List *
list_members(const CsPolicyRun *run)
{
	Oid		  source = run->definition->source;
	List	 *relids = source == run->rel->rd_id ? list_make1_oid(source) :
												   find_all_inheritors(source, NoLock, NULL);
	List	 *members = NIL;
	ListCell *cell;

	list_sort(relids, list_oid_cmp);
	foreach(cell, relids)
	{
		Relation rel = get_rel_relkind(lfirst_oid(cell)) == RELKIND_RELATION ?
						   open_sibling(run, lfirst_oid(cell)) :
						   NULL;

		if (rel == NULL)
			continue;
		if (!run->is_preview)
			cs_progress_watch(lfirst_oid(cell));
		if (cs_am_is_columnstore(rel) && has_same_source(rel, run->rel, CS_TEXT_KEEP_LATEST) &&
			has_same_source(rel, run->rel, CS_TEXT_TIME_COLUMN))
		{
			cs_check_policy(rel, CS_TEXT_KEEP_LATEST);
			members = lappend(members, make_member(run, rel));
		}
		else
			relation_close(rel, NoLock);
	}
	return members;
}

static bool
may_have_new_rows(void *watermark, CsTable *table, const CsEntry *entry)
{
	return cs_watermark_misses(watermark, entry->min_xid, entry->max_xid);
}

static CsRows *
open_new_rows(const CsPolicyRun *run, Member *member)
{
	return cs_rows_open(run, member->rel, may_have_new_rows, &member->watermark);
}

static bool
next_new_row(const Member *member, CsRows *rows)
{
	while (cs_rows_next(rows))
		if (cs_watermark_misses(&member->watermark, cs_rows_xid(rows), cs_rows_xid(rows)))
			return true;
	return false;
}

static bool
has_new_rows(const CsPolicyRun *run, Member *member)
{
	CsRows *rows = open_new_rows(run, member);
	bool	found = next_new_row(member, rows);

	cs_rows_close(rows);
	return found;
}

static AttrNumber
key_column(const Member *member, int column)
{
	return castNode(Var, list_nth_node(TargetEntry, member->key, column)->expr)->varattno;
}

static void
read_key(const Member *member, CsRows *rows, Datum *values, bool *isnull)
{
	for (int i = 0; i < list_length(member->key); i++)
		values[i] = cs_rows_value(rows, key_column(member, i), &isnull[i]);
}

/* NULL if all rows are new. */
static CsNewKeys *
collect_new_keys(const CsPolicyRun *run, const List *members, TupleDesc key)
{
	CsNewKeys *keys = NULL;
	Datum	   values[INDEX_MAX_KEYS];
	bool	   isnull[INDEX_MAX_KEYS];
	ListCell  *cell;

	foreach(cell, members)
		if (keys == NULL && ((Member *) lfirst(cell))->watermark.xmin != 0)
			keys = cs_new_keys_create(key);
	foreach(cell, keys != NULL ? members : NIL)
	{
		CsRows *rows = open_new_rows(run, lfirst(cell));

		while (next_new_row(lfirst(cell), rows))
		{
			read_key(lfirst(cell), rows, values, isnull);
			cs_new_keys_add(keys, values, isnull);
		}
		cs_rows_close(rows);
	}
	return keys;
}

static void
add_rows(const CsPolicyRun *run, const Member *member, int memberno, CsNewKeys *keys,
		 CsSorter *sorter)
{
	int		ncolumns = list_length(member->key);
	Datum  *values = sorter->in->tts_values;
	bool   *isnull = sorter->in->tts_isnull;
	CsRows *rows = cs_rows_open(run, member->rel, NULL, NULL);

	for (int i = 0; i < ncolumns && keys != NULL; i++)
		if (cs_new_keys_predicate(keys, i) != NULL)
			cs_rows_narrow(rows, key_column(member, i), cs_new_keys_predicate(keys, i));
	while (cs_rows_next(rows))
	{
		bool  has_no_time;
		Datum time;

		read_key(member, rows, values, isnull);
		if (keys != NULL && !cs_new_keys_may_have(keys, values, isnull))
			continue;
		time = cs_rows_value(rows, member->time.attno, &has_no_time);
		values[ncolumns + NUMBER_TIME] =
			has_no_time ? PG_INT64_MAX : ~cs_age_time(&member->time, time);
		values[ncolumns + NUMBER_MEMBER] = ~(int64) memberno;
		values[ncolumns + NUMBER_ROWID] = ~cs_rows_id(rows);
		cs_sorter_put(sorter);
	}
	cs_rows_close(rows);
}

static SortSupport
prepare_comparisons(TupleDesc key)
{
	SortSupport supports = palloc0(key->natts * sizeof(SortSupportData));

	for (int i = 0; i < key->natts; i++)
	{
		supports[i].ssup_cxt = CurrentMemoryContext;
		supports[i].ssup_collation = TupleDescAttr(key, i)->attcollation;
		PrepareSortSupportFromOrderingOp(cs_sorter_operator(TupleDescAttr(key, i)->atttypid),
										 &supports[i]);
	}
	return supports;
}

static bool
have_same_key(TupleTableSlot *a, TupleTableSlot *b, SortSupport supports, int ncolumns)
{
	for (int i = 0; i < ncolumns; i++)
		if (ApplySortComparator(a->tts_values[i], a->tts_isnull[i], b->tts_values[i],
								b->tts_isnull[i], &supports[i]) != 0)
			return false;
	return true;
}

/* Put the member's number and the id of each row that has too many newer ones. */
static void
find_outdated(const CsPolicyRun *run, const List *members, CsSorter *outdated)
{
	TupleDesc		key = ExecTypeFromTL(run->definition->query->targetList);
	AttrNumber	   *attnos = palloc((key->natts + NNUMBERS) * sizeof(AttrNumber));
	SortSupport		supports = prepare_comparisons(key);
	CsNewKeys	   *keys = collect_new_keys(run, members, key);
	CsSorter		sorter;
	TupleTableSlot *newest;
	int64			nnewer = 0;

	for (int i = 0; i < key->natts + NNUMBERS; i++)
		attnos[i] = (AttrNumber) (i + 1);
	sorter = cs_sorter_begin(key, NNUMBERS, attnos, key->natts + NNUMBERS);
	newest = MakeSingleTupleTableSlot(sorter.in->tts_tupleDescriptor, &TTSOpsVirtual);
	for (int i = 0; i < list_length(members); i++)
		add_rows(run, list_nth(members, i), i, keys, &sorter);
	while (cs_sorter_next(&sorter))
	{
		const Datum *numbers = sorter.out->tts_values + key->natts;

		if (TTS_EMPTY(newest) || !have_same_key(newest, sorter.out, supports, key->natts))
		{
			ExecCopySlot(newest, sorter.out);
			nnewer = 0;
		}
		if (nnewer++ < ((Member *) list_nth(members, (int) ~numbers[NUMBER_MEMBER]))->nversions)
			continue;
		outdated->in->tts_values[0] = ~numbers[NUMBER_MEMBER];
		outdated->in->tts_values[1] = ~numbers[NUMBER_ROWID];
		cs_sorter_put(outdated);
	}
	ExecDropSingleTupleTableSlot(newest);
	cs_sorter_end(&sorter);
}

void
cs_run_keep_latest(CsPolicyRun *run)
{
	CsPolicyEffect *effect = cs_run_effect(run, run->rel);
	List		   *members;
	CsSorter		outdated;
	CsCaller		caller;
	ListCell	   *cell;

	if (!run->is_preview && !has_new_rows(run, make_member(run, run->rel)))
		return;
	members = list_members(run);
	outdated = cs_sorter_begin_numbers(2);
	caller = cs_owner_enter(run->definition->owner);
	find_outdated(run, members, &outdated);
	cs_owner_leave(caller);
	while (cs_sorter_next(&outdated))
	{
		Relation rel = ((Member *) list_nth(members, (int) outdated.out->tts_values[0]))->rel;

		if (effect->relid != RelationGetRelid(rel))
			effect = cs_run_effect(run, rel);
		effect->nremoved += cs_run_delete(run, rel, outdated.out->tts_values[1]);
	}
	cs_sorter_end(&outdated);
	foreach(cell, members)
	{
		const Member *member = lfirst(cell);

		cs_run_effect(run, member->rel);
		cs_run_advance(run, member->rel, member->hash, 0);
		relation_close(member->rel, NoLock);
	}
}
