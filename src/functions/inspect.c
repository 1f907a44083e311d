/*
 * inspect.c
 *		The functions behind the views columnstore.tables, .tablets and .columns.
 *
 * They show counts, sizes and encodings, and never a value.  The keys of documents
 * are data, so only those who may read a column see its paths.  A damaged table
 * gets a warning, so that it hides neither the others nor its own status.
 */
#include "postgres.h"

#include "access/relation.h"
#include "compaction/attempt.h"
#include "compaction/backlog.h"
#include "funcapi.h"
#include "functions/outline.h"
#include "functions/target.h"
#include "miscadmin.h"
#include "storage/census.h"
#include "storage/insert.h"
#include "storage/options.h"
#include "storage/status.h"
#include "storage/view.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

PG_FUNCTION_INFO_V1(columnstore_table_info);
PG_FUNCTION_INFO_V1(columnstore_option_info);
PG_FUNCTION_INFO_V1(columnstore_status_info);
PG_FUNCTION_INFO_V1(columnstore_tablet_info);
PG_FUNCTION_INFO_V1(columnstore_chunk_info);
PG_FUNCTION_INFO_V1(columnstore_path_info);

#define MAX_NFIELDS 16

typedef void (*Describer)(Relation rel, ReturnSetInfo *result);

typedef struct Inspection
{
	Describer	   describer;
	Relation	   rel;
	ReturnSetInfo *result;
} Inspection;

static void
put_row(ReturnSetInfo *result, Datum *values)
{
	bool isnull[MAX_NFIELDS] = {0};

	tuplestore_putvalues(result->setResult, result->setDesc, values, isnull);
}

static void
inspect(void *argument)
{
	const Inspection *inspection = argument;

	inspection->describer(inspection->rel, inspection->result);
}

/* A table that has gone meanwhile has no rows. */
static Datum
describe(FunctionCallInfo fcinfo, Describer describer)
{
	Relation rel;

	InitMaterializedSRF(fcinfo, 0);
	cs_target_check_inspect(PG_GETARG_OID(0));
	rel = cs_target_open(PG_GETARG_OID(0), AccessShareLock);
	if (rel == NULL)
		return (Datum) 0;
	cs_insert_flush(rel);
	cs_attempt_inspection(inspect,
						  &(Inspection){describer, rel, (ReturnSetInfo *) fcinfo->resultinfo});
	relation_close(rel, AccessShareLock);
	return (Datum) 0;
}

/* That of a policy may quote any row's values. */
static const char *
visible_error(Relation rel, const CsStatus *status)
{
	if (!status->is_policy_error || cs_target_may_read(RelationGetRelid(rel), InvalidAttrNumber))
		return status->error;
	return "a policy failed; those who may read all rows can see why";
}

static void
describe_status(Relation rel, ReturnSetInfo *result)
{
	CsStatus status = cs_status_read(cs_table_get(rel));

	tuplestore_putvalues(result->setResult, result->setDesc,
						 (Datum[]){Int64GetDatum(status.ncompactions),
								   Int64GetDatum(status.nwritten_rows),
								   TimestampTzGetDatum(status.compacted_at),
								   CStringGetTextDatum(visible_error(rel, &status)),
								   TimestampTzGetDatum(status.failed_at)},
						 (bool[]){false, false, status.compacted_at == 0, status.failed_at == 0,
								  status.failed_at == 0});
}

static void
describe_table(Relation rel, ReturnSetInfo *result)
{
	CsHeadcount count = cs_census_count(rel, SnapshotSelf);
	CsCensus	census = cs_census_take(cs_table_get(rel));
	CsStatus	status = cs_status_read(cs_table_get(rel));

	put_row(result, (Datum[]){Int64GetDatum(count.nvisible), Int64GetDatum(census.nlog_rows),
							  Int64GetDatum(census.ndead + count.nended),
							  Int64GetDatum(census.ntablets), Int64GetDatum(census.nsorted_runs),
							  Int64GetDatum((int64) RelationGetNumberOfBlocks(rel) * BLCKSZ),
							  BoolGetDatum(cs_backlog_of(cs_table_get(rel), &status).has_work)});
}

static const char *
column_name(Relation rel, AttrNumber attno)
{
	return quote_identifier(NameStr(TupleDescAttr(RelationGetDescr(rel), attno - 1)->attname));
}

/* The table's choice, then the columns that have another. */
static Datum
spell_choices(Relation rel, CsSetting setting)
{
	int			   usual = cs_options_choice(rel, 0, setting);
	StringInfoData list;

	initStringInfo(&list);
	appendStringInfoString(&list, cs_setting_word(setting, usual));
	for (int attno = 1; attno <= RelationGetNumberOfAttributes(rel); attno++)
	{
		int choice = cs_options_choice(rel, attno, setting);

		if (choice != usual)
			appendStringInfo(&list, ", %s %s", column_name(rel, attno),
							 cs_setting_word(setting, choice));
	}
	return CStringGetTextDatum(list.data);
}

/* In the words that columnstore.configure() takes. */
static void
describe_options(Relation rel, ReturnSetInfo *result)
{
	CsOptions	   options = *cs_options_of(rel);
	StringInfoData key;

	initStringInfo(&key);
	for (int i = 0; i < options.nsort_columns; i++)
		appendStringInfo(&key, "%s%s%s", i > 0 ? ", " : "",
						 column_name(rel, options.sort_columns[i].attno),
						 options.sort_columns[i].descending ? " DESC" : "");
	put_row(result, (Datum[]){CStringGetTextDatum(key.data), spell_choices(rel, CS_SETTING_BLOOM),
							  spell_choices(rel, CS_SETTING_COMPRESSION),
							  BoolGetDatum(options.auto_compact)});
}

static void
describe_tablets(Relation rel, ReturnSetInfo *result)
{
	CsView *view = cs_view_open(rel, RelationGetDescr(rel), SnapshotSelf);

	for (int i = 0; i < cs_view_ntablets(view); i++)
	{
		const CsEntry *entry = cs_view_entry(view, i);
		const CsMask  *visible;
		CsTablet	  *tablet;
		uint64		   raw_nbytes = 0;

		CHECK_FOR_INTERRUPTS();
		cs_view_visible_rows(view, i, &visible);
		tablet = cs_tablets_open(cs_table_get(rel), entry)->tablet;
		for (int chunk = CS_NHIDDEN_CHUNKS; chunk < cs_tablet_nchunks(tablet); chunk++)
			raw_nbytes += cs_tablet_summary(tablet, chunk)->raw_nbytes;
		put_row(result, (Datum[]){Int64GetDatum(entry->data.id), Int64GetDatum(entry->nrows),
								  Int64GetDatum(entry->ndead + cs_view_nended(view)),
								  Int64GetDatum(entry->data.nbytes + entry->dead.nbytes),
								  Int64GetDatum(raw_nbytes)});
	}
	cs_view_close(view);
}

static void
describe_chunks(Relation rel, ReturnSetInfo *result)
{
	CsView *view = cs_view_open(rel, RelationGetDescr(rel), SnapshotAny);

	for (int i = 0; i < cs_view_ntablets(view); i++)
	{
		const CsEntry *entry = cs_view_entry(view, i);
		const CsMask  *visible;
		CsTablet	  *tablet;

		CHECK_FOR_INTERRUPTS();
		if (cs_view_visible_rows(view, i, &visible) == CS_MATCH_NONE)
			continue;
		tablet = cs_tablets_open(cs_table_get(rel), entry)->tablet;
		for (int attno = 1; CS_CHUNK_OF_ATTNO(attno) < cs_tablet_nchunks(tablet); attno++)
		{
			const CsSummary *summary = cs_tablet_summary(tablet, CS_CHUNK_OF_ATTNO(attno));
			char			*name = cs_tablet_encoding_name(tablet, CS_CHUNK_OF_ATTNO(attno));
			text			*encoding = cstring_to_text(name);

			put_row(result, (Datum[]){Int64GetDatum(entry->data.id), Int16GetDatum(attno),
									  PointerGetDatum(encoding), Int64GetDatum(summary->nbytes),
									  Int64GetDatum(summary->raw_nbytes),
									  Int64GetDatum(summary->bloom_nbytes),
									  Int64GetDatum(summary->index_nbytes),
									  Int64GetDatum(entry->nrows - summary->nnulls)});
			pfree(encoding);
			pfree(name);
		}
	}
	cs_view_close(view);
}

typedef struct PathRows
{
	ReturnSetInfo *result;
	AttrNumber	   attno;
} PathRows;

static void
put_path(void *argument, const CsOutlinePath *path)
{
	const PathRows *rows = argument;

	put_row(rows->result,
			(Datum[]){Int16GetDatum(rows->attno), CStringGetTextDatum(path->path),
					  CStringGetTextDatum(path->type), CStringGetTextDatum(path->encodings),
					  Int64GetDatum(path->nbytes), Int64GetDatum(path->raw_nbytes),
					  Int64GetDatum(path->bloom_nbytes), Int64GetDatum(path->index_nbytes),
					  Int64GetDatum(path->nvalues)});
}

/* Tablets without a visible row are left out, and with them the keys of uncommitted loads. */
static void
describe_paths(Relation rel, ReturnSetInfo *result)
{
	TupleDesc	  descriptor = RelationGetDescr(rel);
	CsView		 *view = cs_view_open(rel, descriptor, SnapshotSelf);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "columnstore outline", ALLOCSET_DEFAULT_SIZES);

	for (int i = 0; i < cs_view_ntablets(view); i++)
	{
		const CsMask *visible;
		CsTablet	 *tablet;
		MemoryContext caller;

		CHECK_FOR_INTERRUPTS();
		if (cs_view_visible_rows(view, i, &visible) == CS_MATCH_NONE)
			continue;
		tablet = cs_tablets_open(cs_table_get(rel), cs_view_entry(view, i))->tablet;
		caller = MemoryContextSwitchTo(context);
		for (AttrNumber attno = 1;
			 attno <= descriptor->natts && CS_CHUNK_OF_ATTNO(attno) < cs_tablet_nchunks(tablet);
			 attno++)
		{
			Form_pg_attribute column = TupleDescAttr(descriptor, attno - 1);

			if (column->attlen == -1 && !column->attisdropped &&
				cs_target_may_read(RelationGetRelid(rel), attno))
				cs_outline(tablet, CS_CHUNK_OF_ATTNO(attno), column->atttypid, put_path,
						   &(PathRows){result, attno});
		}
		MemoryContextSwitchTo(caller);
		MemoryContextReset(context);
	}
	cs_view_close(view);
}

Datum
columnstore_table_info(PG_FUNCTION_ARGS)
{
	return describe(fcinfo, describe_table);
}

Datum
columnstore_option_info(PG_FUNCTION_ARGS)
{
	return describe(fcinfo, describe_options);
}

Datum
columnstore_status_info(PG_FUNCTION_ARGS)
{
	return describe(fcinfo, describe_status);
}

Datum
columnstore_tablet_info(PG_FUNCTION_ARGS)
{
	return describe(fcinfo, describe_tablets);
}

Datum
columnstore_chunk_info(PG_FUNCTION_ARGS)
{
	return describe(fcinfo, describe_chunks);
}

Datum
columnstore_path_info(PG_FUNCTION_ARGS)
{
	return describe(fcinfo, describe_paths);
}
