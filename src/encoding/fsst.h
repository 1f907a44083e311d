/*
 * fsst.h
 *		Compress strings one by one with a shared table of symbols.
 *
 * This follows FSST (Boncz, Neumann and Leis, 2020).  Each byte of output is
 * the code of a symbol of one to eight bytes, or an escape before a literal.
 */
#ifndef CS_FSST_H
#define CS_FSST_H

#include "encoding/simd.h"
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

/* Zero if eight codes have no escape; or else the lowest bit is the top one of the first. */
static pg_attribute_always_inline uint64
cs_fsst_escapes(uint64 codes)
{
	const uint64 ones = UINT64CONST(0x0101010101010101);

	return (~codes - ones) & codes & ones << 7;
}

/* Reads eight bytes past the codes at most, and writes eight past the result.  Returns its end. */
static pg_attribute_always_inline char *
cs_fsst_decompress(const CsSymbols *symbols, const char *codes, Size ncodes, char *out)
{
	const char *end = codes + ncodes;

	/*
	 * Eight codes are decoded at a time, without a branch for each.  From the first
	 * escape or the end on they are made escapes, which have no length.
	 */
	while (codes < end)
	{
		uint64 word =
			cs_load_uint64(codes) | (end - codes >= 8 ? 0 : PG_UINT64_MAX << 8 * (end - codes));
		uint64 escapes = cs_fsst_escapes(word);
		Size   count = escapes != 0 ? __builtin_ctzll(escapes) / 8 : 8;

		word |= -(escapes & -escapes);
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++, word >>= 8)
		{
			Size length = symbols->lengths[(uint8) word];

			memcpy(out, &symbols->bytes[(uint8) word], sizeof(uint64));
			out += length;
		}
		if (unlikely(count < Min(8, end - codes)))
		{
			*out++ = codes[count + 1];
			codes += count - 6;
		}
		codes += 8;
	}
	return out;
}

/* The most codes that cs_fsst_decompress_many() takes. */
#define CS_FSST_MAX_NCODES 2048

/*
 * Decompress neighbouring strings in one go, and set places[i] to where code i
 * went and places[ncodes] to the end.  Reads and writes up to eight codes too many.
 */
extern void cs_fsst_decompress_many(const CsSymbols *symbols, const char *codes, int ncodes,
									char *out, uint16 *places);

/* Count the bytes of each symbol that begin a UTF-8 character. */
extern void cs_fsst_count_characters(const CsSymbols *symbols, uint8 *counts);

/* Only set the places: in bytes, or if counts are given in UTF-8 characters. */
extern void cs_fsst_measure_many(const CsSymbols *symbols, const uint8 *counts, const char *codes,
								 int ncodes, uint16 *places);

#endif
