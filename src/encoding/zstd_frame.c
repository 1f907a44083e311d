/*
 * zstd_frame.c
 *		The calls of zstd.
 *
 * One context of each kind serves the process, so that an error has none to leak.
 */
#include "postgres.h"

#include <zstd.h>

#include "encoding/zstd_frame.h"
#include "miscadmin.h"

#define LEVEL 1
#define COLD_LEVEL 7

static void
check_context(const void *context)
{
	if (context == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

Size
cs_zstd_bound(Size nbytes)
{
	return ZSTD_compressBound(nbytes);
}

Size
cs_zstd_compress(const char *bytes, Size nbytes, bool is_cold, char *stored)
{
	static ZSTD_CCtx *context = NULL;
	Size			  result;

	CHECK_FOR_INTERRUPTS();
	if (context == NULL)
		check_context(context = ZSTD_createCCtx());
	result = ZSTD_compressCCtx(context, stored, cs_zstd_bound(nbytes), bytes, nbytes,
							   is_cold ? COLD_LEVEL : LEVEL);
	if (ZSTD_isError(result))
		elog(ERROR, "could not compress with zstd: %s", ZSTD_getErrorName(result));
	return result;
}

bool
cs_zstd_decompress(const char *stored, Size stored_nbytes, char *bytes, Size nbytes)
{
	static ZSTD_DCtx *context = NULL;

	CHECK_FOR_INTERRUPTS();
	if (context == NULL)
		check_context(context = ZSTD_createDCtx());
	return ZSTD_decompressDCtx(context, bytes, nbytes, stored, stored_nbytes) == nbytes;
}
