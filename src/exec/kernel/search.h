/*
 * search.h
 *		What the kernels on strings share.
 *
 * They work on bytes, which is sound where no character's bytes occur inside
 * another's: in UTF-8 and in single-byte encodings.
 */
#ifndef CS_SEARCH_H
#define CS_SEARCH_H

#include "encoding/slice.h"
#include "exec/expr/call.h"

typedef uint8 CsBytes16 __attribute__((vector_size(16), aligned(1), may_alias));

/* The strings of one of a kernel's arguments. */
typedef struct CsStrings
{
	CsRows		 rows;
	const Datum *datums;
} CsStrings;

/* Three bytes that a string must have at these distances, in either case. */
typedef struct CsSieve
{
	int	  nbytes; /* from the first to the last; zero if any string may pass */
	int	  middle;
	uint8 bytes[3];
} CsSieve;

/* Is the encoding sound for bytes, and does the collation find substrings by them? */
extern bool cs_search_is_bytewise(Oid collation);

/* Does a collation change the case of ASCII strings as the C locale does? */
extern bool cs_search_has_plain_case(Oid collation);

extern CsStrings cs_search_strings(CsArguments *args, int argno);

/* Make the sieve look for a piece that every match has, if that is longer than its own. */
extern void cs_sieve_offer(CsSieve *sieve, CsSlice piece);

/* Keep the rows whose strings may have the piece.  The result refers to the mask. */
extern CsRows cs_sieve_apply(const CsSieve *sieve, CsScratch *scratch, const CsStrings *strings,
							 CsMask *rows);

static inline CsSlice
cs_text_slice(Datum value)
{
	return (CsSlice){VARDATA(DatumGetPointer(value)), VARSIZE(DatumGetPointer(value)) - VARHDRSZ};
}

static inline CsSlice
cs_slice_between(const char *start, const char *end)
{
	return (CsSlice){start, end - start};
}

static inline const char *
cs_slice_end(CsSlice slice)
{
	return slice.data + slice.nbytes;
}

/* A text whose bytes the caller fills in. */
static inline text *
cs_text_create(CsScratch *scratch, Size nbytes)
{
	text *result = cs_arena_alloc(&scratch->arena, VARHDRSZ + nbytes);

	SET_VARSIZE(result, VARHDRSZ + nbytes);
	return result;
}

/* May these bytes be loaded, though fewer belong to the string?  Faults go by pages. */
static pg_attribute_always_inline bool
cs_search_may_load(const char *start, Size nbytes)
{
#ifdef __SANITIZE_ADDRESS__
	return false; /* there they go by bytes */
#else
	return (uintptr_t) start % 4096 <= 4096 - nbytes;
#endif
}

/* Copy into an arena, whose slack may be overwritten.  Returns the copy's end. */
static pg_attribute_always_inline char *
cs_search_copy(char *out, CsSlice slice)
{
	if (slice.nbytes - 1 < 32 && cs_search_may_load(slice.data, 32))
		memcpy(out, slice.data, 32);
	else
		memcpy(out, slice.data, slice.nbytes);
	return out + slice.nbytes;
}

static pg_attribute_always_inline Datum
cs_text_copy(CsScratch *scratch, CsSlice slice)
{
	text *result = cs_text_create(scratch, slice.nbytes);

	cs_search_copy(VARDATA(result), slice);
	return PointerGetDatum(result);
}

/* Sixteen bytes, of which the first nbytes > 0 count. */
static pg_attribute_always_inline CsBytes16
cs_search_load(const char *start, Size nbytes)
{
	CsBytes16 block = {0};

	if (likely(cs_search_may_load(start, sizeof(block))) || nbytes >= sizeof(block))
		return *(const CsBytes16 *) start;
	memcpy(&block, start, nbytes);
	return block;
}

/* The top bits of the first nbytes. */
static pg_attribute_always_inline uint32
cs_search_bits(CsBytes16 block, Size nbytes)
{
	uint32 bits = 0;

#ifdef __SSE2__
	bits = __builtin_ia32_pmovmskb128((char __attribute__((vector_size(16)))) block);
#else
	for (int i = 0; i < sizeof(block); i++)
		bits |= (block[i] >> 7) << i;
#endif
	return bits & ((1U << Min(nbytes, sizeof(block))) - 1);
}

/*
 * The first occurrence, or NULL.  Candidates agree in their first and last byte.
 * The C library's memmem() builds a table for each call, which takes longer than
 * searching a URL, but it never takes quadratic time.
 */
static pg_attribute_always_inline const char *
cs_search(CsSlice string, CsSlice sought)
{
	Size last = sought.nbytes - 1;

	if (sought.nbytes == 0 || sought.nbytes > string.nbytes)
		return sought.nbytes == 0 ? string.data : NULL;
	if (unlikely(string.nbytes > 4096))
		return memmem(string.data, string.nbytes, sought.data, sought.nbytes);
	for (Size next = 0; next < string.nbytes - last; next += sizeof(CsBytes16))
	{
		const char *block = string.data + next;
		Size		nstarts = string.nbytes - last - next;
		CsBytes16	hits =
			(CsBytes16) ((cs_search_load(block, nstarts) == (uint8) sought.data[0]) &
						 (cs_search_load(block + last, nstarts) == (uint8) sought.data[last]));

		for (uint32 bits = cs_search_bits(hits, nstarts); bits != 0; bits &= bits - 1)
			if (last < 2 || memcmp(block + __builtin_ctz(bits), sought.data, last) == 0)
				return block + __builtin_ctz(bits);
	}
	return NULL;
}

static pg_attribute_always_inline bool
cs_search_is_ascii(CsSlice string)
{
	uint32 bits = 0;

	for (Size i = 0; i < string.nbytes; i += sizeof(CsBytes16))
		bits |=
			cs_search_bits(cs_search_load(string.data + i, string.nbytes - i), string.nbytes - i);
	return bits == 0;
}

/* The bytes of a block of UTF-8 that begin a character. */
static pg_attribute_always_inline uint32
cs_search_character_bits(const char *start, Size nbytes)
{
	return cs_search_bits((CsBytes16) ((cs_search_load(start, nbytes) & 0xC0) != 0x80), nbytes);
}

/* Change the case of ASCII letters from that of 'a' or 'A', into an arena. */
static pg_attribute_always_inline void
cs_search_change_case(char *out, CsSlice string, uint8 from)
{
	for (Size i = 0; i < string.nbytes; i += sizeof(CsBytes16))
	{
		CsBytes16 block = cs_search_load(string.data + i, string.nbytes - i);

		*(CsBytes16 *) (out + i) = block ^ ((CsBytes16) (block - from < 26) & 0x20);
	}
}

#endif
