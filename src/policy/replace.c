/*
 * replace.c
 *		The option compact_query: replace rows with what a query makes of them.
 *
 * The rows are locked as they are read, so that what is deleted is exactly what
 * the query saw.  A row that comes out as it went in stays where it is, and a
 * writer that waited for it finds it there.  Rows are matched by a 128-bit hash
 * of their bytes, under a secret that is new for each run.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "compaction/progress.h"
#include "encoding/hash.h"
#include "policy/feed.h"
#include "policy/output.h"
#include "policy/sorter.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

typedef struct Replacement
{
	CsPolicyRun	  *run;
	TupleDesc	   descriptor;
	char		   secret[XXH3_SECRET_SIZE_MIN];
	StringInfoData image;
	bool		  *is_given;	/* by the query, for each column */
	bool		  *is_compared; /* with a second application of the query */
	CsInserter	   inserter;
	CsSorter	   inputs;	/* the halves of the hash, and the row's id */
	CsSorter	   outputs; /* the row, and the halves of its hash */
} Replacement;

/* An order-independent summary of some rows. */
typedef struct Digest
{
	uint64 nrows;
	uint64 sum;
} Digest;

static void
append_image(StringInfo image, Form_pg_attribute column, Datum value)
{
	struct varlena *plain = NULL;
	CsSlice bytes = {column->attbyval ? (char *) &value : DatumGetPointer(value), column->attlen};

	if (column->attlen == -1)
	{
		plain = PG_DETOAST_DATUM_PACKED(value);
		bytes = (CsSlice){VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(plain)};
	}
	appendBinaryStringInfo(image, (char *) &(uint32){bytes.nbytes}, sizeof(uint32));
	appendBinaryStringInfo(image, bytes.data, (int) bytes.nbytes);
	if (plain != NULL && PointerGetDatum(plain) != value)
		pfree(plain);
}

static XXH128_hash_t
hash_row(Replacement *self, const Datum *values, const bool *isnull, const bool *columns)
{
	resetStringInfo(&self->image);
	for (int i = 0; i < self->descriptor->natts; i++)
	{
		if (!columns[i])
			continue;
		appendStringInfoCharMacro(&self->image, isnull[i]);
		if (!isnull[i])
			append_image(&self->image, TupleDescAttr(self->descriptor, i), values[i]);
	}
	return XXH3_128bits_withSecret(self->image.data, self->image.len, self->secret,
								   sizeof(self->secret));
}

static Tuplestorestate *
lock_inputs(Replacement *self, CsFeed *feed)
{
	Tuplestorestate *store = cs_query_begin_store();
	CsRows			*rows = cs_feed_open(feed);
	Datum			*values = palloc(self->descriptor->natts * sizeof(Datum));
	bool			*isnull = palloc(self->descriptor->natts * sizeof(bool));

	while (cs_feed_next(feed, rows))
	{
		CsRowId		  rowid = cs_rows_id(rows);
		XXH128_hash_t hash;

		if (!cs_run_lock(self->run, rowid))
			continue;
		for (int i = 0; i < self->descriptor->natts; i++)
			values[i] = cs_rows_value(rows, (AttrNumber) (i + 1), &isnull[i]);
		tuplestore_putvalues(store, self->descriptor, values, isnull);
		hash = hash_row(self, values, isnull, self->is_given);
		memcpy(self->inputs.in->tts_values, (Datum[]){hash.high64, hash.low64, rowid},
			   3 * sizeof(Datum));
		cs_sorter_put(&self->inputs);
	}
	cs_rows_close(rows);
	return store;
}

static void
copy_values(TupleTableSlot *to, TupleTableSlot *from, int ncolumns)
{
	ExecClearTuple(to);
	slot_getallattrs(from);
	memcpy(to->tts_values, from->tts_values, ncolumns * sizeof(Datum));
	memcpy(to->tts_isnull, from->tts_isnull, ncolumns * sizeof(bool));
}

/* Consumes a result.  If completed is given, the rows go there and to the outputs. */
static Digest
read_result(Replacement *self, Tuplestorestate *result, Tuplestorestate *completed)
{
	int				ncolumns = self->descriptor->natts;
	TupleTableSlot *stored = MakeSingleTupleTableSlot(self->descriptor, &TTSOpsMinimalTuple);
	TupleTableSlot *row = self->inserter.row;
	Digest			digest = {0};

	for (; tuplestore_gettupleslot(result, true, false, stored); digest.nrows++)
	{
		XXH128_hash_t hash;

		cs_progress_check();
		copy_values(row, stored, ncolumns);
		ExecStoreVirtualTuple(row);
		digest.sum += hash_row(self, row->tts_values, row->tts_isnull, self->is_compared).low64;
		if (completed == NULL)
			continue;
		cs_inserter_complete(&self->inserter);
		tuplestore_puttupleslot(completed, row);
		hash = hash_row(self, row->tts_values, row->tts_isnull, self->is_given);
		copy_values(self->outputs.in, row, ncolumns);
		self->outputs.in->tts_values[ncolumns] = hash.high64;
		self->outputs.in->tts_values[ncolumns + 1] = hash.low64;
		cs_sorter_put(&self->outputs);
	}
	ExecDropSingleTupleTableSlot(stored);
	tuplestore_end(result);
	return digest;
}

/* Consumes the inputs.  A query that changes its own rows would spoil them a little at each run. */
static void
make_outputs(Replacement *self, Tuplestorestate *inputs)
{
	const CsPolicyRun *run = self->run;
	Tuplestorestate	  *outputs = cs_query_begin_store();
	Digest			   once;
	Digest			   twice;

	if (tuplestore_tuple_count(inputs) > 0)
	{
		once = read_result(self, cs_query_run(run->rel, run->definition, inputs), outputs);
		twice = once.nrows > 0 ?
					read_result(self, cs_query_run(run->rel, run->definition, outputs), NULL) :
					once;
		if (once.nrows != twice.nrows || once.sum != twice.sum)
			ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
					errmsg("compact_query does not return its own rows unchanged"),
					errhint("It is given them again with later rows.  Use aggregates such as "
							"sum(), min() and max(), and sketches for distinct counts."));
	}
	tuplestore_end(inputs);
	tuplestore_end(outputs);
}

static int
compare_hashes(const Datum *a, const Datum *b)
{
	int half = a[0] == b[0];

	return ((int64) a[half] > (int64) b[half]) - ((int64) a[half] < (int64) b[half]);
}

/* Pair off the inputs and outputs that are the same, and pass on the others. */
static void
find_changes(Replacement *self, CsSorter *removed, CsSorter *added)
{
	int	 ncolumns = self->descriptor->natts;
	bool has_input = cs_sorter_next(&self->inputs);
	bool has_output = cs_sorter_next(&self->outputs);

	while (has_input || has_output)
	{
		int order = has_input && has_output ?
						compare_hashes(self->inputs.out->tts_values,
									   self->outputs.out->tts_values + ncolumns) :
						has_output - has_input;

		if (order < 0)
		{
			removed->in->tts_values[0] = self->inputs.out->tts_values[2];
			cs_sorter_put(removed);
		}
		if (order > 0)
		{
			copy_values(added->in, self->outputs.out, ncolumns);
			added->in->tts_values[ncolumns] = self->outputs.nread;
			cs_sorter_put(added);
		}
		has_input = order <= 0 ? cs_sorter_next(&self->inputs) : has_input;
		has_output = order >= 0 ? cs_sorter_next(&self->outputs) : has_output;
	}
	cs_sorter_end(&self->inputs);
	cs_sorter_end(&self->outputs);
}

/* Deletions come first, to free their keys.  New rows go in by time, so that tablets can be skipped. */
static void
make_changes(Replacement *self, AttrNumber time_attno)
{
	CsPolicyRun	   *run = self->run;
	CsPolicyEffect *effect = cs_run_effect(run, run->rel);
	AttrNumber order = time_attno != 0 ? time_attno : (AttrNumber) (self->descriptor->natts + 1);
	CsSorter   removed = cs_sorter_begin_numbers(1);
	CsSorter   added = cs_sorter_begin(self->descriptor, 1, &order, 1);

	find_changes(self, &removed, &added);
	for (; cs_sorter_next(&removed); effect->nremoved++)
		if (!cs_run_delete(run, run->rel, removed.out->tts_values[0]))
			elog(ERROR, "could not delete a row that compact_query had locked");
	for (; cs_sorter_next(&added); effect->nadded++)
	{
		copy_values(self->inserter.row, added.out, self->descriptor->natts);
		ExecStoreVirtualTuple(self->inserter.row);
		if (!run->is_preview)
			cs_inserter_insert(&self->inserter);
	}
	cs_sorter_end(&removed);
	cs_sorter_end(&added);
}

/* The same sketch may have several forms.  Such types are bytea, or have no order. */
static void
choose_columns(Replacement *self)
{
	self->is_given = palloc(self->descriptor->natts * sizeof(bool));
	self->is_compared = palloc(self->descriptor->natts * sizeof(bool));
	for (int i = 0; i < self->descriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(self->descriptor, i);

		self->is_given[i] = !column->attisdropped && !column->attgenerated;
		self->is_compared[i] =
			self->is_given[i] && getBaseType(column->atttypid) != BYTEAOID &&
			OidIsValid(lookup_type_cache(column->atttypid, TYPECACHE_LT_OPR)->lt_opr);
	}
}

void
cs_run_replace(CsPolicyRun *run)
{
	Replacement self = {run, RelationGetDescr(run->rel)};
	AttrNumber	ncolumns = (AttrNumber) self.descriptor->natts;
	AttrNumber	time_attno = cs_age_column(run->rel);
	CsFeed		feed;

	cs_run_effect(run, run->rel);
	if (!cs_feed_prepare(&feed, run))
		return;
	if (!pg_strong_random(self.secret, sizeof(self.secret)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate random values"));
	initStringInfo(&self.image);
	choose_columns(&self);
	self.inserter = cs_inserter_begin(run->rel, run->snapshot);
	self.inputs = cs_sorter_begin_numbers(3);
	self.outputs =
		cs_sorter_begin(self.descriptor, 2, (AttrNumber[]){ncolumns + 1, ncolumns + 2}, 2);
	make_outputs(&self, lock_inputs(&self, &feed));
	make_changes(&self, time_attno != 0 ? time_attno : feed.shape.attno);
	cs_inserter_end(&self.inserter);
	cs_run_advance(run, run->rel, feed.hash, feed.eligible.time);
}
