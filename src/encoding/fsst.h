/*
 * fsst.h
 *		Compress strings one by one with a shared table of symbols.
 *
 * This follows FSST (Boncz, Neumann and Leis, 2020).  Each byte of output is
 * the code of a symbol of one to eight bytes, or an escape before a literal.
 */
#ifndef CS_FSST_H
#define CS_FSST_H

#include "encoding/slice.h"

#define CS_FSST_ESCAPE 255
#define CS_FSST_MAX_SYMBOL_NBYTES 8

/* As on disk.  The escape and unused codes have no length. */
typedef struct CsSymbols
{
	uint64 bytes[CS_FSST_ESCAPE + 1];
	uint8  lengths[CS_FSST_ESCAPE + 1];
} CsSymbols;

typedef struct CsFsstEncoder CsFsstEncoder;

/*
 * Build a table for strings like the sample, in the current memory context.
 * Strings given to an encoder must have eight readable bytes after them.
 */
extern CsFsstEncoder   *cs_fsst_train(const CsSlice *sample, int nsampled);
extern const CsSymbols *cs_fsst_symbols(const CsFsstEncoder *encoder);

#define CS_FSST_MAX_BATCH 256

/* Compress strings back to back, noting where each ends.  out has room for twice their bytes. */
extern void cs_fsst_compress(const CsFsstEncoder *encoder, const CsSlice *strings, int count,
							 char *out, int64 *ends);

extern bool cs_fsst_symbols_are_valid(const CsSymbols *symbols);
extern Size cs_fsst_decompressed_nbytes(const CsSymbols *symbols, const char *codes, Size ncodes);

/* Reads one byte past the codes at most, and writes eight past the result.  Returns its end. */
static inline char *
cs_fsst_decompress(const CsSymbols *symbols, const char *codes, Size ncodes, char *out)
{
	const uint8 *in = (const uint8 *) codes;
	const uint8 *end = in + ncodes;

	while (in < end)
	{
		Size code = *in++;

		if (unlikely(code == CS_FSST_ESCAPE))
			*out++ = *in++;
		else
		{
			Size length = symbols->lengths[code];

			memcpy(out, &symbols->bytes[code], sizeof(uint64));
			out += length;
		}
	}
	return out;
}

#endif
