/*
 * shim.c
 *		The little of PostgreSQL that the codecs call: memory contexts and errors.
 *
 * Each allocation is a malloc of its exact size, so that AddressSanitizer sees
 * overruns, and is filled with junk, so that nothing can rely on zeros.
 */
#include "postgres.h"

#include <setjmp.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "unit.h"
#include "utils/memutils.h"

#define MAX_JUNK_NBYTES (64 * 1024)

typedef struct Context
{
	dlist_node			   sibling;
	dlist_head			   children;
	dlist_head			   allocations;
	MemoryContextCallback *callbacks;
} Context;

typedef struct Allocation
{
	dlist_node	  node;
	MemoryContext context;
	Size		  nbytes;
} Allocation;

MemoryContext		  CurrentMemoryContext;
volatile sig_atomic_t InterruptPending;
char				  last_error[1024];

static jmp_buf *handler;
static int		last_sqlstate;
static int		nallocations_left;
static Size		allocated_nbytes;
static Size		max_allocated_nbytes = SIZE_MAX / 2;

MemoryContext
AllocSetContextCreateInternal(MemoryContext parent, const char *name, Size minContextSize,
							  Size initBlockSize, Size maxBlockSize)
{
	Context *context = malloc(sizeof(Context));

	context->callbacks = NULL;
	dlist_init(&context->children);
	dlist_init(&context->allocations);
	context->sibling = (dlist_node){&context->sibling, &context->sibling};
	if (parent != NULL)
		dlist_push_head(&((Context *) parent)->children, &context->sibling);
	return (MemoryContext) context;
}

void
MemoryContextReset(MemoryContext context)
{
	Context *self = (Context *) context;

	while (!dlist_is_empty(&self->children))
		MemoryContextDelete((MemoryContext) dlist_head_node(&self->children));
	for (; self->callbacks != NULL; self->callbacks = self->callbacks->next)
		self->callbacks->func(self->callbacks->arg);
	while (!dlist_is_empty(&self->allocations))
		pfree((Allocation *) dlist_head_node(&self->allocations) + 1);
}

void
MemoryContextDelete(MemoryContext context)
{
	MemoryContextReset(context);
	dlist_delete(&((Context *) context)->sibling);
	free(context);
}

void
MemoryContextRegisterResetCallback(MemoryContext context, MemoryContextCallback *cb)
{
	cb->next = ((Context *) context)->callbacks;
	((Context *) context)->callbacks = cb;
}

void
fail_allocation(int nth)
{
	nallocations_left = nth;
}

void
limit_memory(Size nbytes)
{
	max_allocated_nbytes = nbytes;
}

void *
MemoryContextAllocHuge(MemoryContext context, Size size)
{
	Allocation *allocation;

	if ((nallocations_left > 0 && --nallocations_left == 0) ||
		size > max_allocated_nbytes - allocated_nbytes)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	allocation = malloc(sizeof(Allocation) + size);
	expect(allocation != NULL);
	allocation->context = context;
	allocation->nbytes = size;
	allocated_nbytes += size;
	dlist_push_head(&((Context *) context)->allocations, &allocation->node);
	return memset(allocation + 1, 0xA5, Min(size, MAX_JUNK_NBYTES));
}

void *
MemoryContextAlloc(MemoryContext context, Size size)
{
	expect(AllocSizeIsValid(size));
	return MemoryContextAllocHuge(context, size);
}

void *
MemoryContextAllocZero(MemoryContext context, Size size)
{
	return memset(MemoryContextAlloc(context, size), 0, size);
}

void *
palloc(Size size)
{
	return MemoryContextAlloc(CurrentMemoryContext, size);
}

void *
palloc0(Size size)
{
	return MemoryContextAllocZero(CurrentMemoryContext, size);
}

void
pfree(void *pointer)
{
	Allocation *allocation = (Allocation *) pointer - 1;

	dlist_delete(&allocation->node);
	allocated_nbytes -= allocation->nbytes;
	free(allocation);
}

void *
repalloc(void *pointer, Size size)
{
	Allocation *old = (Allocation *) pointer - 1;
	void	   *result =
		memcpy(MemoryContextAllocHuge(old->context, size), pointer, Min(size, old->nbytes));

	pfree(pointer);
	return result;
}

void *
repalloc_huge(void *pointer, Size size)
{
	return repalloc(pointer, size);
}

#define FORMAT_INTO(buffer, nbytes, format) \
	do \
	{ \
		va_list arguments; \
		va_start(arguments, format); \
		vsnprintf(buffer, nbytes, format, arguments); \
		va_end(arguments); \
	} while (0)

char *
psprintf(const char *fmt, ...)
{
	char result[sizeof(last_error)];

	FORMAT_INTO(result, sizeof(result), fmt);
	return pstrdup(result);
}

char *
pstrdup(const char *in)
{
	return memcpy(palloc(strlen(in) + 1), in, strlen(in) + 1);
}

bool
errstart(int elevel, const char *domain)
{
	last_sqlstate = ERRCODE_INTERNAL_ERROR;
	last_error[0] = '\0';
	return true;
}

bool
errstart_cold(int elevel, const char *domain)
{
	return errstart(elevel, domain);
}

int
errcode(int sqlerrcode)
{
	last_sqlstate = sqlerrcode;
	return 0;
}

/* Each adds its text to last_error. */
#define DEFINE_ERROR_TEXT(name) \
	int name(const char *fmt, ...) \
	{ \
		Size length = strlcat(last_error, " ", sizeof(last_error)); \
		FORMAT_INTO(last_error + length, sizeof(last_error) - length, fmt); \
		return 0; \
	}

DEFINE_ERROR_TEXT(errmsg)
DEFINE_ERROR_TEXT(errmsg_internal)
DEFINE_ERROR_TEXT(errdetail)
DEFINE_ERROR_TEXT(errdetail_internal)
DEFINE_ERROR_TEXT(errhint)

void
errfinish(const char *filename, int lineno, const char *funcname)
{
	longjmp(*handler, 1);
}

void
ProcessInterrupts(void)
{
	InterruptPending = false;
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("canceled"));
}

void
#if PG_VERSION_NUM >= 160000
ExceptionalCondition(const char *conditionName, const char *fileName, int lineNumber)
#else
ExceptionalCondition(const char *conditionName, const char *errorType, const char *fileName,
					 int lineNumber)
#endif
{
	elog(ERROR, "%s:%d: assertion %s", fileName, lineNumber, conditionName);
}

int
attempt(void (*function)(void *), void *argument)
{
	MemoryContext context = AllocSetContextCreate(NULL, "attempt", ALLOCSET_DEFAULT_SIZES);
	MemoryContext volatile caller = MemoryContextSwitchTo(context);
	jmp_buf *outer = handler;
	jmp_buf	 here;

	handler = &here;
	if (setjmp(here) == 0)
	{
		function(argument);
		last_sqlstate = 0;
	}
	handler = outer;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return last_sqlstate;
}
