/*
 * search.h
 *		Scan short strings sixteen bytes at a time, reading nothing outside them.
 *
 * The C library's memmem() builds a table for each call, which takes longer
 * than searching a URL.
 */
#ifndef CS_SEARCH_H
#define CS_SEARCH_H

typedef struct CsBytes
{
	const char *data;
	Size		length;
} CsBytes;

typedef uint8  CsBlock __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64 CsBlockWords __attribute__((vector_size(16)));

/* The first occurrence, or NULL.  Candidates agree in their first and last byte. */
static inline const char *
cs_search(CsBytes string, CsBytes sought)
{
	Size nstarts = string.length - sought.length + 1;

	if (sought.length == 0 || sought.length > string.length)
		return sought.length == 0 ? string.data : NULL;
	if (sought.length == 1)
		return memchr(string.data, sought.data[0], string.length);
	if (nstarts < sizeof(CsBlock) || string.length > 4096)
		return memmem(string.data, string.length, sought.data, sought.length);
	for (Size next = 0; next < nstarts; next += sizeof(CsBlock))
	{
		const char	*block = string.data + Min(next, nstarts - sizeof(CsBlock));
		CsBlockWords hits = (CsBlockWords) ((*(const CsBlock *) block == (uint8) sought.data[0]) &
											(*(const CsBlock *) (block + sought.length - 1) ==
											 (uint8) sought.data[sought.length - 1]));

		if ((hits[0] | hits[1]) == 0)
			continue;
		for (int half = 0; half < 2; half++)
			for (uint64 bits = hits[half] & UINT64CONST(0x0101010101010101); bits != 0;
				 bits &= bits - 1)
			{
				const char *start = block + 8 * half + __builtin_ctzll(bits) / 8;

				if (memcmp(start, sought.data, sought.length) == 0)
					return start;
			}
	}
	return NULL;
}

/* The number of characters, which is that of the bytes that do not continue one. */
static inline Size
cs_count_utf8(CsBytes string)
{
	const uint64 ones = UINT64CONST(0x0101010101010101);
	Size		 count = string.length;
	Size		 i = 0;

	for (; i + sizeof(uint64) <= string.length; i += sizeof(uint64))
	{
		uint64 word;

		memcpy(&word, string.data + i, sizeof(word));
		count -= ((word >> 7 & ~word >> 6 & ones) * ones) >> 56;
	}
	for (; i < string.length; i++)
		count -= (string.data[i] & 0xC0) == 0x80;
	return count;
}

#endif
