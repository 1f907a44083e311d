/*
 * rollup_cover.c
 *		Match expressions with a rollup's keys and states.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "exec/expr/bucket.h"
#include "exec/expr/expr.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "planner/rollup_cover.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

typedef struct Translation
{
	Index		   relid;
	const AttrMap *attnos;
} Translation;

typedef struct Search
{
	CsCover *cover;
	bool	 is_restriction;
} Search;

/* A column that the relation lacks gets a number that none has. */
static Node *
translate(Node *node, void *argument)
{
	const Translation *translation = argument;
	Var				  *var;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, translate, argument);
	var = copyObject((Var *) node);
	var->varno = (int) translation->relid;
	if (translation->attnos != NULL)
		var->varattno = translation->attnos->attnums[var->varattno - 1];
	if (var->varattno == InvalidAttrNumber)
		var->varattno = MaxAttrNumber;
	return (Node *) var;
}

CsCover *
cs_cover_create(const CsRollup *rollup, Index relid, const AttrMap *attnos)
{
	CsCover *cover = palloc(sizeof(CsCover));

	*cover = (CsCover){rollup, relid,
					   (List *) translate((Node *) list_concat_copy(rollup->keys, rollup->states),
										  &(Translation){relid, attnos})};
	return cover;
}

static int
place_in(const List *list, const Node *node)
{
	for (int i = 0; i < list_length(list); i++)
		if (equal(list_nth(list, i), node))
			return i;
	return -1;
}

static Expr *
read_chunk(const CsCover *cover, int chunk)
{
	Node *expr = list_nth(cover->chunks, chunk);

	return (Expr *) makeVar(OUTER_VAR, (AttrNumber) (chunk + 1), exprType(expr), exprTypmod(expr),
							exprCollation(expr), 0);
}

/* The chunk of the finest bucket of a time, or -1.  Weeks tell the least. */
static int
find_bucket(const CsCover *cover, const Node *time, CsBucket *finest)
{
	int found = -1;

	for (int chunk = 0; chunk < list_length(cover->rollup->keys); chunk++)
	{
		CsBucket bucket = cs_bucket_of(list_nth(cover->chunks, chunk));

		if (bucket.grain != CS_GRAIN_NONE && equal(bucket.time, time) &&
			(found < 0 || bucket.grain < finest->grain))
		{
			*finest = bucket;
			found = chunk;
		}
	}
	return found;
}

static void
need_local_buckets(CsCover *cover, int chunk)
{
	CsBucket bucket = cs_bucket_of(list_nth(cover->chunks, chunk));

	if (bucket.is_zoned)
		cover->local_buckets =
			list_append_unique(cover->local_buckets, list_make2_int(chunk, bucket.grain));
}

/* If a bucket determines the expression, the source of its last argument. */
static Expr *
source_of_time(CsCover *cover, Node *expr)
{
	CsBucket bucket;
	int		 chunk = IsA(expr, FuncExpr) && ((FuncExpr *) expr)->args != NIL ?
						 find_bucket(cover, llast(((FuncExpr *) expr)->args), &bucket) :
						 -1;

	if (chunk < 0 || !cs_bucket_determines(&bucket, expr))
		return NULL;
	need_local_buckets(cover, chunk);
	return cs_bucket_start(&bucket, read_chunk(cover, chunk));
}

static Expr *
source_of_chunk(CsCover *cover, Node *expr)
{
	int chunk = place_in(cover->chunks, expr);

	if (chunk < 0)
		return NULL;
	need_local_buckets(cover, chunk);
	return read_chunk(cover, chunk);
}

Expr *
cs_cover_source(CsCover *cover, Node *expr)
{
	Expr	 *source = source_of_chunk(cover, expr);
	FuncExpr *call;

	if (source != NULL || (source = source_of_time(cover, expr)) == NULL)
		return source;
	call = copyObject((FuncExpr *) expr);
	llast(call->args) = source;
	return (Expr *) call;
}

static bool
has_other_column(Node *node, void *argument)
{
	const CsCover *cover = argument;

	if (node != NULL && IsA(node, Var))
		return ((Var *) node)->varno == cover->relid && !list_member(cover->chunks, node);
	return expression_tree_walker(node, has_other_column, argument);
}

bool
cs_cover_has_columns(const CsCover *cover, Node *expr)
{
	return !has_other_column(expr, unconstify(CsCover *, cover));
}

static bool
add_part(CsCover *cover, Node *part, Expr *source)
{
	if (source != NULL && !list_member(cover->parts, part))
	{
		cover->parts = lappend(cover->parts, part);
		cover->sources = lappend(cover->sources, source);
	}
	return source != NULL;
}

Expr *
cs_cover_part(const CsCover *cover, Node *part)
{
	int place = place_in(cover->parts, part);

	return place >= 0 ? list_nth(cover->sources, place) : NULL;
}

/* Is it an inequality between a time that has a bucket, on the given side, and a constant? */
static bool
add_edge(CsCover *cover, const OpExpr *comparison, int side)
{
	Node	*time = list_nth(comparison->args, side);
	Node	*edge = list_nth(comparison->args, !side);
	CsBucket bucket;
	int		 chunk = find_bucket(cover, time, &bucket);
	int		 strategy;

	if (chunk < 0 || cs_cover_has_columns(cover, time) || contain_var_clause(edge) ||
		(exprType(edge) != exprType(time) && exprType(edge) != DATEOID))
		return false;
	strategy = get_op_opfamily_strategy(
		comparison->opno, lookup_type_cache(TIMESTAMPOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf);
	if (strategy == InvalidStrategy || strategy == BTEqualStrategyNumber)
		return false;
	cover->edges =
		lappend(cover->edges, list_make4_int(chunk, bucket.grain, bucket.is_zoned,
											 (strategy == BTLessEqualStrategyNumber ||
											  strategy == BTGreaterStrategyNumber) == (side == 0)));
	cover->edge_times = lappend(cover->edge_times, edge);
	return add_part(cover, time, cs_bucket_start(&bucket, read_chunk(cover, chunk)));
}

/* What is made of plain keys alone is left to them. */
static bool
add_whole(const Search *search, Node *node)
{
	CsCover *cover = search->cover;
	CsBucket bucket;
	Node	*last = IsA(node, FuncExpr) && ((FuncExpr *) node)->args != NIL ?
						llast(((FuncExpr *) node)->args) :
						NULL;

	if (search->is_restriction && list_member(cover->chunks, node))
		return !cs_cover_has_columns(cover, node) &&
			   add_part(cover, node, source_of_chunk(cover, node));
	if (last != NULL && (search->is_restriction || IsA(last, Var)))
		return find_bucket(cover, last, &bucket) >= 0 && !cs_cover_has_columns(cover, last) &&
			   add_part(cover, last, source_of_time(cover, node));
	return search->is_restriction && IsA(node, OpExpr) &&
		   list_length(((OpExpr *) node)->args) == 2 &&
		   (add_edge(cover, (OpExpr *) node, 0) || add_edge(cover, (OpExpr *) node, 1));
}

static bool
lacks_source(Node *node, void *argument)
{
	const Search *search = argument;

	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varno == search->cover->relid &&
			   !add_part(search->cover, node, source_of_chunk(search->cover, node));
	if (add_whole(search, node))
		return false;
	return expression_tree_walker(node, lacks_source, argument);
}

bool
cs_cover_above(CsCover *cover, Node *expr)
{
	return !lacks_source(expr, &(Search){cover, false});
}

bool
cs_cover_restrictions(CsCover *cover, List *restrictions)
{
	ListCell *cell;

	foreach(cell, restrictions)
	{
		RestrictInfo *restriction = lfirst(cell);

		if (!restriction->pseudoconstant &&
			(!cs_expr_is_supported((Node *) restriction->clause) ||
			 lacks_source((Node *) restriction->clause, &(Search){cover, true})))
			return false;
	}
	return true;
}
