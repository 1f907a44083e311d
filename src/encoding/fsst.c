/*
 * fsst.c
 *		Learn a table of symbols, and compress with it.
 *
 * Training compresses a sample with the table so far, counts symbols and pairs
 * of neighbours, and keeps those that cover the most bytes.  A few rounds let
 * symbols grow to their full length.
 *
 * The longest symbol at a position is found without a loop.  Symbols of three
 * bytes or more have a slot to themselves in a hash table of their first three;
 * the rest are in an array indexed by the next two bytes.
 */
#include "postgres.h"

#include "encoding/fsst.h"
#include "encoding/simd.h"

StaticAssertDecl(sizeof(CsSymbols) == 2304, "CsSymbols is on disk");

#define NROUNDS 6
#define SLOT_NBITS 11
#define NLANES 4

/* Training counts a literal byte as a symbol after the real ones. */
#define NTOKENS 512
#define LITERAL_TOKEN(byte) (256 + (byte))

/* Rarer pairs are noise, and would make ranking slow. */
#define MIN_PAIR_COUNT 3

/* A code, and above it the number of bytes that it stands for. */
#define MATCH(code, length) ((code) | (length) << 8)
#define NO_MATCH MATCH(CS_FSST_ESCAPE, 1)

typedef struct Slot
{
	uint64 bytes;
	uint32 match;		 /* zero if the slot is free */
	uint32 unused_nbits; /* of a word that starts with the symbol */
} Slot;

struct CsFsstEncoder
{
	CsSymbols symbols;
	int		  nsymbols;
	Slot	  slots[1 << SLOT_NBITS];
	uint16	  by_one[256];
	uint16	  by_two[256 * 256];
};

typedef struct Candidate
{
	uint64 bytes;
	uint32 length;
	uint32 gain;
} Candidate;

typedef struct Counts
{
	uint32	singles[NTOKENS];
	uint16	pairs[NTOKENS * NTOKENS];
	uint32 *frequent; /* pairs that have reached MIN_PAIR_COUNT */
	int		nfrequent;
} Counts;

static inline int
compare_symbols(const Candidate *a, const Candidate *b)
{
	return a->bytes != b->bytes ? (a->bytes > b->bytes ? 1 : -1) : (int) (a->length - b->length);
}

#define ST_SORT sort_by_symbol
#define ST_ELEMENT_TYPE Candidate
#define ST_COMPARE(a, b) compare_symbols(a, b)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

#define ST_SORT sort_by_gain
#define ST_ELEMENT_TYPE Candidate
#define ST_COMPARE(a, b) \
	((a)->gain != (b)->gain ? (int) ((b)->gain - (a)->gain) : compare_symbols(a, b))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static inline uint32
slot_of(uint64 word)
{
	return ((uint32) word << 8) * 0x9E3779B1U >> (32 - SLOT_NBITS);
}

/* The longest symbol that starts a word, of which nleft bytes belong to the string. */
static pg_attribute_always_inline uint32
find_match(const CsFsstEncoder *encoder, uint64 word, Size nleft)
{
	const Slot *slot = &encoder->slots[slot_of(word)];
	uint32		match = encoder->by_two[(uint16) word];
	uint32		is_long = -(uint32) ((word ^ slot->bytes) << slot->unused_nbits == 0);

	match ^= (match ^ slot->match) & is_long;
	if (unlikely((match >> 8) - 1 >= nleft))
	{
		match = encoder->by_two[(uint16) word];
		if (match >> 8 > nleft)
			match = encoder->by_one[(uint8) word];
	}
	return match;
}

/* A string being compressed. */
typedef struct Lane
{
	const char *in;
	const char *end;
	char	   *out;
	int			number;
} Lane;

static pg_attribute_always_inline void
advance(const CsFsstEncoder *encoder, Lane *lane)
{
	uint64 word = cs_load_uint64(lane->in);
	uint32 match = find_match(encoder, word, lane->end - lane->in);
	uint16 code_and_literal = (uint8) match | word << 8;

	memcpy(lane->out, &code_and_literal, sizeof(code_and_literal));
	lane->out += 1 + (match == NO_MATCH);
	lane->in += match >> 8;
}

/*
 * Each match waits for the length of the one before, so several strings take
 * turns.  Each is written where it would be if none before it shrank.
 */
CS_KERNEL(void, compress_apart, (const CsFsstEncoder *encoder, const CsSlice *strings, int count, char *out, char **ends),
		  (encoder, strings, count, out, ends))
{
	Lane lanes[NLANES];
	int	 next = 0;

	for (int i = 0; i < NLANES; i++)
		lanes[i] = (Lane){.number = count};
	while (next < count)
	{
#pragma GCC unroll 4
		for (int i = 0; i < NLANES; i++)
		{
			if (likely(lanes[i].in != lanes[i].end))
				advance(encoder, &lanes[i]);
			else if (next < count)
			{
				ends[lanes[i].number] = lanes[i].out;
				lanes[i] = (Lane){strings[next].data, strings[next].data + strings[next].nbytes,
								  out, next};
				out += 2 * strings[next++].nbytes;
				__builtin_prefetch(strings[Min(next + 8, count - 1)].data);
			}
		}
	}
#pragma GCC unroll 4
	for (int i = 0; i < NLANES; i++)
	{
		while (lanes[i].in != lanes[i].end)
			advance(encoder, &lanes[i]);
		ends[lanes[i].number] = lanes[i].out;
	}
}

void
cs_fsst_compress(const CsFsstEncoder *encoder, const CsSlice *strings, int count, char *out,
				 int64 *ends)
{
	char *apart_ends[CS_FSST_MAX_BATCH + 1];
	char *apart = out;
	Size  nbytes = 0;

	compress_apart(encoder, strings, count, out, apart_ends);
	for (int i = 0; i < count; apart += 2 * strings[i++].nbytes)
	{
		memmove(out + nbytes, apart, apart_ends[i] - apart);
		nbytes += apart_ends[i] - apart;
		ends[i] = nbytes;
	}
}

static inline void
count_pair(Counts *counts, int first, int second)
{
	uint32 pair = first * NTOKENS + second;

	if (counts->pairs[pair] < PG_UINT16_MAX && ++counts->pairs[pair] == MIN_PAIR_COUNT)
		counts->frequent[counts->nfrequent++] = pair;
}

/* A symbol's first byte is counted too, as the other way to go on from there. */
static void
count_tokens(const CsFsstEncoder *encoder, CsSlice string, Counts *counts)
{
	int previous = -1;

	for (Size i = 0; i < string.nbytes;)
	{
		uint64 word = cs_load_uint64(string.data + i);
		uint32 match = find_match(encoder, word, string.nbytes - i);
		int	   literal = LITERAL_TOKEN((uint8) word);
		int	   token = match >> 8 == 1 ? literal : (uint8) match;

		counts->singles[token]++;
		if (previous >= 0)
			count_pair(counts, previous, token);
		if (token != literal)
		{
			counts->singles[literal]++;
			if (previous >= 0)
				count_pair(counts, previous, literal);
		}
		previous = token;
		i += match >> 8;
	}
}

static Candidate
token_symbol(const CsSymbols *symbols, int token)
{
	if (token >= LITERAL_TOKEN(0))
		return (Candidate){token - LITERAL_TOKEN(0), 1};
	return (Candidate){symbols->bytes[token], symbols->lengths[token]};
}

/* List the candidates, best first. */
static int
rank_candidates(const CsSymbols *symbols, const Counts *counts, bool with_pairs,
				Candidate *candidates)
{
	int ncandidates = 0;
	int nunique = 0;

	for (int token = 0; token < NTOKENS; token++)
	{
		Candidate single;

		if (counts->singles[token] == 0)
			continue;

		/* A byte that has no symbol costs an escape. */
		single = token_symbol(symbols, token);
		single.gain = counts->singles[token] * (single.length == 1 ? 4 : single.length);
		candidates[ncandidates++] = single;
	}
	for (int i = 0; with_pairs && i < counts->nfrequent; i++)
	{
		Candidate first = token_symbol(symbols, counts->frequent[i] / NTOKENS);
		Candidate second = token_symbol(symbols, counts->frequent[i] % NTOKENS);

		if (first.length == CS_FSST_MAX_SYMBOL_NBYTES)
			continue;
		first.bytes |= second.bytes << 8 * first.length;
		first.length = Min(first.length + second.length, CS_FSST_MAX_SYMBOL_NBYTES);
		first.gain = counts->pairs[counts->frequent[i]] * first.length;
		candidates[ncandidates++] = first;
	}
	sort_by_symbol(candidates, ncandidates);
	for (int i = 0; i < ncandidates; i++)
	{
		if (nunique > 0 && compare_symbols(&candidates[i], &candidates[nunique - 1]) == 0)
			candidates[nunique - 1].gain += candidates[i].gain;
		else
			candidates[nunique++] = candidates[i];
	}
	sort_by_gain(candidates, nunique);
	return nunique;
}

static void
build_table(CsFsstEncoder *encoder, const Candidate *candidates, int ncandidates)
{
	CsSymbols *symbols = &encoder->symbols;

	memset(encoder, 0, offsetof(CsFsstEncoder, by_one));
	for (int i = 0; i < 256; i++)
		encoder->by_one[i] = NO_MATCH;
	for (int i = 0; i < ncandidates && encoder->nsymbols < CS_FSST_ESCAPE; i++)
	{
		Candidate symbol = candidates[i];
		Slot	 *slot = &encoder->slots[slot_of(symbol.bytes)];
		uint32	  match = MATCH(encoder->nsymbols, symbol.length);

		if (symbol.length == 1)
			encoder->by_one[symbol.bytes] = match;
		else if (symbol.length > 2 && slot->match != 0)
			continue;
		else if (symbol.length > 2)
			*slot = (Slot){symbol.bytes, match, 64 - 8 * symbol.length};
		symbols->bytes[encoder->nsymbols] = symbol.bytes;
		symbols->lengths[encoder->nsymbols++] = symbol.length;
	}
	for (int i = 0; i < 256; i++)
		memcpy(&encoder->by_two[i * 256], encoder->by_one, sizeof(encoder->by_one));
	for (int code = 0; code < encoder->nsymbols; code++)
		if (symbols->lengths[code] == 2)
			encoder->by_two[symbols->bytes[code]] = MATCH(code, 2);
}

CsFsstEncoder *
cs_fsst_train(const CsSlice *sample, int nsampled)
{
	CsFsstEncoder *encoder = palloc(sizeof(CsFsstEncoder));
	Counts		  *counts = palloc(sizeof(Counts));
	Size		   nbytes = 0;
	uint32		  *frequent;
	Candidate	  *candidates;

	/* Each byte counts two pairs at most, so fewer pairs than bytes are frequent. */
	for (int i = 0; i < nsampled; i++)
		nbytes += sample[i].nbytes;
	frequent = palloc(nbytes * sizeof(uint32));
	candidates = palloc((nbytes + NTOKENS) * sizeof(Candidate));

	build_table(encoder, NULL, 0);
	for (int round = 1; round <= NROUNDS; round++)
	{
		/* Early rounds only need the commonest symbols, which part of the sample shows. */
		int stride = round <= NROUNDS / 2 ? 3 : 1;

		memset(counts, 0, sizeof(Counts));
		counts->frequent = frequent;
		for (int i = round % stride; i < nsampled; i += stride)
			count_tokens(encoder, sample[i], counts);
		build_table(encoder, candidates,
					rank_candidates(&encoder->symbols, counts, round < NROUNDS, candidates));
	}
	pfree(candidates);
	pfree(frequent);
	pfree(counts);
	return encoder;
}

const CsSymbols *
cs_fsst_symbols(const CsFsstEncoder *encoder)
{
	return &encoder->symbols;
}

bool
cs_fsst_symbols_are_valid(const CsSymbols *symbols)
{
	uint8 max = 0;

	for (int code = 0; code <= CS_FSST_ESCAPE; code++)
		max = Max(max, symbols->lengths[code]);
	return max <= CS_FSST_MAX_SYMBOL_NBYTES && symbols->lengths[CS_FSST_ESCAPE] == 0;
}

Size
cs_fsst_decompressed_nbytes(const CsSymbols *symbols, const char *codes, Size ncodes)
{
	Size nbytes = 0;

	for (Size i = 0; i < ncodes; i++)
	{
		uint8 code = codes[i];

		nbytes += code == CS_FSST_ESCAPE ? 1 : symbols->lengths[code];
		i += code == CS_FSST_ESCAPE;
	}
	return nbytes;
}

static inline bool
begins_character(uint8 byte)
{
	return (byte & 0xC0) != 0x80;
}

/* Without an output, only the places are set. */
static pg_attribute_always_inline void
walk_codes(const CsSymbols *restrict symbols, const uint8 *restrict lengths,
		   const uint8 *restrict codes, Size ncodes, char *restrict out, uint16 *restrict places)
{
	Size place = 0;

	for (Size i = 0; i <= ncodes;)
	{
		const uint8 *group = codes + i;
		uint16		*group_places = places + i;
		uint64		 escapes = cs_fsst_escapes(cs_load_uint64(group));

#pragma GCC unroll 8
		for (int j = 0; j < 8; j++)
		{
			Size code = group[j];
			Size length = lengths[code];

			group_places[j] = place;
			if (out != NULL)
				memcpy(out + place, &symbols->bytes[code], sizeof(uint64));
			place += length;
		}
		if (likely(escapes == 0))
		{
			i += 8;
			continue;
		}

		/* Go back to the first escape. */
		i += __builtin_ctzll(escapes) / 8;
		place = places[i];
		if (out != NULL)
			out[place] = codes[i + 1];
		place += lengths == symbols->lengths || begins_character(codes[i + 1]);
		places[i + 1] = place;
		i += 2;
	}
}

__attribute__((nonnull)) void
cs_fsst_decompress_many(const CsSymbols *symbols, const char *codes, int ncodes, char *out,
						uint16 *places)
{
	walk_codes(symbols, symbols->lengths, (const uint8 *) codes, ncodes, out, places);
}

void
cs_fsst_count_characters(const CsSymbols *symbols, uint8 *counts)
{
	for (int code = 0; code <= CS_FSST_ESCAPE; code++)
	{
		counts[code] = 0;
		for (int i = 0; i < symbols->lengths[code]; i++)
			counts[code] += begins_character(symbols->bytes[code] >> 8 * i);
	}
}

void
cs_fsst_measure_many(const CsSymbols *symbols, const uint8 *counts, const char *codes, int ncodes,
					 uint16 *places)
{
	walk_codes(symbols, counts ? counts : symbols->lengths, (const uint8 *) codes, ncodes, NULL,
			   places);
}
