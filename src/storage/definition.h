/*
 * definition.h
 *		SQL that is stored with a table: rollups, inverted indexes and policies.
 *
 * Each definition is one SELECT that reads only "rows", which stands for the
 * table.  It is checked when it is stored and again whenever a backend loads it,
 * so it does not matter who wrote the label.  It follows renames of its columns,
 * which cannot be dropped, nor be given a type that it cannot work with.
 *
 * Callers hold a lock on the table.  These functions read the catalog.
 */
#ifndef CS_DEFINITION_H
#define CS_DEFINITION_H

#include "nodes/parsenodes.h"
#include "storage/label.h"
#include "utils/relcache.h"

typedef struct CsDefinition
{
	CsTextKind kind;
	char	  *name;   /* of a rollup; otherwise empty */
	Oid		   source; /* the table or partition ancestor that has the label */
	Oid		   owner;  /* of the source; run the query as this role, by cs_owner_enter() */

	/*
	 * Analyzed but not planned, with no volatile function, parameter, system column
	 * or whole-row reference.  Each "rows" is an RTE_NAMEDTUPLESTORE, whose Vars have
	 * the attribute numbers of the table that was asked about.  NULL if the definition
	 * cannot be used, as when a restore left out one of its functions.
	 */
	Query *query;
	char  *problem; /* why not */

	/* Of the text, and of the numbers, types and collations of its columns.  Renames keep it. */
	uint64 hash;
} CsDefinition;

/*
 * Copies of those of one kind that are in force, by name.  For each name the
 * nearest level wins.  Cached, and a hash lookup for a table that has none.
 * Also right for a partitioned table, and for the new table of a rewrite.
 */
extern List *cs_definitions_of(Relation rel, CsTextKind kind);

/* NULL if there is none.  The second is for kinds without names. */
extern CsDefinition *cs_definition_named(Relation rel, CsTextKind kind, const char *name);
extern CsDefinition *cs_definition_of(Relation rel, CsTextKind kind);

/*
 * Can one of a table's own be used?  Loading the others increments the command
 * counter; this does not, and so may be asked in the middle of DDL.
 */
extern bool cs_definition_is_sound(Relation rel, const CsText *text);

/* The value of an option that is an interval, a number or a zone, from its query. */
static inline Datum
cs_definition_value(const Query *query)
{
	return castNode(Const, linitial_node(TargetEntry, query->targetList)->expr)->constvalue;
}

/*
 * What a kind demands beyond the above; it raises an error if that is not met.
 * It is called at every store, load and change of a column's type.  Set it as
 * the library is loaded.
 */
typedef void (*CsDefinitionCheck)(Relation rel, const Query *query);
extern void cs_definition_set_check(CsTextKind kind, CsDefinitionCheck check);

/*
 * Check the caller's SQL, resolve its names by the caller's search path, and store
 * it in place of any of that name.  The table is from cs_target_open_owned().
 * An empty text hides what ancestors define, and for an option that is an interval,
 * a number or a zone the text is that value, which is loaded as the query's one output.
 * Sessions are told, and a worker is woken for the tablets that are now stale.
 */
extern void cs_definition_store(Relation rel, CsTextKind kind, const char *name, const char *sql);

/* The same for a query from cs_select_analyze().  It will depend on the columns in used. */
extern void cs_definition_store_query(Relation rel, CsTextKind kind, const char *name,
									  const Query *query, const Bitmapset *used);

/* False if the table has no such definition of its own. */
extern bool cs_definition_remove(Relation rel, CsTextKind kind, const char *name);

/*
 * "SELECT keys, aggregates FROM rows GROUP BY 1, 2" from two of the user's texts,
 * after checking that each is a list of expressions and no more.  Either may be
 * empty.  The first list_length(groupClause) targets are then the keys.  If
 * aggregates is NULL there is no GROUP BY.
 */
extern char *cs_definition_compose(const char *keys, const char *aggregates);

/* Some of a definition's expressions or TargetEntries, with the columns' present names. */
extern char *cs_definition_spell(Relation rel, const List *expressions);

#endif
