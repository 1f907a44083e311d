/*
 * question.h
 *		Conditions on a nested value that patterns can answer.
 */
#ifndef CS_QUESTION_H
#define CS_QUESTION_H

#include "exec/expr/reading.h"

/* An operator such as @>, ? or = ANY between a subject and a value without Vars. */
typedef struct CsQuestion
{
	Expr  *subject;
	Oid	   function; /* as if the subject came first */
	Expr  *operand;
	CsType element_type; /* if the subject is an SQL array */
	Oid	   operand_type; /* or that of its elements */
	bool   negated;		 /* <> ALL */
} CsQuestion;

/* What a condition compares: a reading, and the routes that lead to the place where it ends. */
typedef struct CsTerm
{
	Node		  *reading;
	int32		   typmod; /* of a numeric that the reading is cast to, or -1 */
	Var			  *column;
	List		  *routes;
	CsEnding	   ending;
	bool		   may_fail;
	Oid			   type;
	CsType		   stored; /* how the chunk that decides holds it */
	CsNumberLimits limits;
} CsTerm;

extern bool cs_question_of(Node *expr, CsQuestion *question);

/* A path that is not simple may. */
extern bool cs_question_may_fail(const CsQuestion *question);

/*
 * The column of a reading or question whose operands are all literals or the
 * statement's parameters, which neither fail nor change.  Otherwise NULL.
 */
extern Var *cs_plain_use_of(Node *expr);

/* Where the subject makes it true.  *no is where it makes it false, or NULL for all other values. */
extern CsPattern *cs_question_pattern(const CsQuestion *question, Datum operand, bool isnull,
									  CsPattern **no);

/* NULL if no chunk can decide comparisons of the expression. */
extern CsTerm *cs_term_of(CsCompiler *compiler, Node *expr);

/* A value that the term is compared with, as its stored type wants it.  Floats must be float8. */
extern Datum cs_term_operand(const CsTerm *term, Datum value);

/*
 * Where the column makes the term pass a predicate, which if there are any values
 * is that it equals one.  It says maybe wherever the term may raise an error.
 */
extern CsPattern *cs_term_pattern(const CsTerm *term, CsPredicate *predicate, const Datum *values,
								  int nvalues);

/* Likewise for IS NOT NULL. */
extern CsPattern *cs_term_presence(const CsTerm *term);

/* What a tablet's footer says of the term, whose column is some chunk.  False if nothing. */
extern bool cs_term_summarize(const CsTerm *term, const CsTablet *tablet, int chunk,
							  CsSummary *summary);

#endif
