/*
 * view_seek.c
 *		Find the vectors of sorted runs that hold some keys, by binary search.
 *
 * The search compares with the first row of each vector.  The abbreviation of
 * that row's first column is cached, and mostly decides.
 */
#include "postgres.h"

#include "storage/run.h"
#include "storage/view_state.h"

/* Beyond this many combinations of listed values, zone maps are as quick. */
#define MAX_NPOINTS 2048

/* A prefix of the key.  Rows that start with it are equal to it. */
typedef struct Bound
{
	int			ncolumns;
	CsSortValue values[CS_MAX_SORT_COLUMNS];
} Bound;

typedef struct Search
{
	CsView			*view;
	int				 first_tablet;
	int				 end_tablet;
	const CsSortKey *key;
	CsKeyFilter		 filters[CS_MAX_SORT_COLUMNS]; /* for a prefix of the key */
	int				 nfilters;
	Bound			 first;
	Bound			 last;
} Search;

typedef struct Place
{
	int tablet;
	int vector;
} Place;

static void
add_range(CsView *view, int part, int first_vector, int end_vector)
{
	if (view->nranges == view->max_nranges)
	{
		view->max_nranges = Max(16, 2 * view->max_nranges);
		view->ranges = view->ranges == NULL ?
						   MemoryContextAlloc(view->context, view->max_nranges * sizeof(CsRange)) :
						   repalloc_huge(view->ranges, view->max_nranges * sizeof(CsRange));
	}
	view->ranges[view->nranges++] = (CsRange){part, first_vector, end_vector};
}

static int
count_vectors(const CsView *view, int tabletno)
{
	return (int) cs_entry_nvectors(view->tablets[tabletno].entry);
}

/* Compare the first row of a vector with a bound. */
static int
compare_fence(const Search *search, Place place, const Bound *bound)
{
	CsTable		  *table = search->view->table;
	const CsEntry *entry = search->view->tablets[place.tablet].entry;
	int64		   fence = bound->ncolumns > 0 ? cs_tablets_fence(table, entry, place.vector) : 0;
	int			   order = 0;

	if (bound->ncolumns > 0 && fence != bound->values[0].abbreviation)
		return (fence < bound->values[0].abbreviation) != cs_sort_key_descends(search->key, 0) ?
				   -1 :
				   1;
	for (int column = 0; order == 0 && column < bound->ncolumns; column++)
	{
		CsSortValue value = cs_fetcher_key(cs_fetcher_get(table, entry), search->key, column,
										   place.vector * CS_VECTOR_NROWS);

		order = cs_sort_compare(search->key, column, &value, &bound->values[column]);
	}
	return order;
}

/* The last vector after from whose fence compares below limit, or else from. */
static Place
bisect(const Search *search, Place from, const Bound *bound, int limit)
{
	for (int count = search->end_tablet - from.tablet; count > 1; count -= count / 2)
		if (compare_fence(search, (Place){from.tablet + count / 2, 0}, bound) < limit)
			from = (Place){from.tablet + count / 2, 0};
	for (int count = count_vectors(search->view, from.tablet) - from.vector; count > 1;
		 count -= count / 2)
		if (compare_fence(search, (Place){from.tablet, from.vector + count / 2}, bound) < limit)
			from.vector += count / 2;
	return from;
}

static void
seek_between(const Search *search)
{
	Place first = {search->first_tablet, 0};
	Place last;

	if (compare_fence(search, first, &search->last) > 0)
		return;
	last = first = bisect(search, first, &search->first, 0);

	/* Most lookups end in the vector in which they begin. */
	if (first.vector + 1 == count_vectors(search->view, first.tablet) ||
		compare_fence(search, (Place){first.tablet, first.vector + 1}, &search->last) <= 0)
		last = bisect(search, first, &search->last, 1);
	for (int tablet = first.tablet; tablet <= last.tablet; tablet++)
		add_range(search->view, tablet, tablet == first.tablet ? first.vector : 0,
				  tablet == last.tablet ? last.vector + 1 : count_vectors(search->view, tablet));
}

/* Make a bound of its columns before this one, and the constant if there is one. */
static void
extend_bound(Bound *bound, int column, const CsKeyFilter *filter, const Datum *constant)
{
	bound->ncolumns = column;
	if (constant != NULL)
		bound->values[bound->ncolumns++] = cs_sort_constant(filter->type, *constant);
}

static void
seek_from_column(Search *search, int column)
{
	const CsKeyFilter *filter = search->filters + column;

	if (column == CS_MAX_SORT_COLUMNS || column == search->nfilters)
		seek_between(search);
	else if (filter->nvalues == 0)
	{
		bool descends = cs_sort_key_descends(search->key, column);

		extend_bound(&search->first, column, filter, descends ? filter->upper : filter->lower);
		extend_bound(&search->last, column, filter, descends ? filter->lower : filter->upper);
		seek_between(search);
	}
	else
	{
		for (int i = 0; i < filter->nvalues; i++)
		{
			extend_bound(&search->first, column, filter, &filter->values[i]);
			search->last = search->first;
			seek_from_column(search, column + 1);
		}
	}
}

/* Put together what the filters say of one column of a key.  False if nothing. */
static bool
combine_filters(const CsKeyFilter *filters, int nfilters, const CsSortKey *key, int column,
				int max_nvalues, CsKeyFilter *combined)
{
	*combined = (CsKeyFilter){key->attnos[column], cs_sort_key_type(key, column)};
	for (const CsKeyFilter *filter = filters; filter < filters + nfilters; filter++)
	{
		if (filter->attno != combined->attno || filter->type.kind != combined->type.kind ||
			filter->type.length != combined->type.length)
			continue;
		if (filter->nvalues > 0 && filter->nvalues <= max_nvalues)
		{
			combined->values = filter->values;
			combined->nvalues = max_nvalues = filter->nvalues;
		}
		combined->lower = filter->lower != NULL ? filter->lower : combined->lower;
		combined->upper = filter->upper != NULL ? filter->upper : combined->upper;
	}
	return combined->nvalues > 0 || combined->lower != NULL || combined->upper != NULL;
}

static int
compare_ranges(const void *a, const void *b)
{
	const CsRange *x = a;
	const CsRange *y = b;

	return x->part != y->part ? x->part - y->part : x->first_vector - y->first_vector;
}

/* Put the ranges from the first on in order, and join those that touch. */
static void
join_ranges(CsView *view, int first)
{
	CsRange *last = &view->ranges[first];

	qsort(last, view->nranges - first, sizeof(CsRange), compare_ranges);
	for (const CsRange *range = last + 1; range < view->ranges + view->nranges; range++)
	{
		if (range->part == last->part && range->first_vector <= last->end_vector)
			last->end_vector = Max(last->end_vector, range->end_vector);
		else
			*++last = *range;
	}
	view->nranges = (int) (last + 1 - view->ranges);
}

static void
seek_in_tablets(CsView *view, int first, int end, const CsKeyFilter *filters, int nfilters)
{
	Search search;
	int	   first_range = view->nranges;

	search.view = view;
	search.first_tablet = first;
	search.end_tablet = end;
	search.key = &view->tablets[first].entry->key;
	search.nfilters = 0;
	for (int room = MAX_NPOINTS; search.nfilters < search.key->ncolumns &&
								 combine_filters(filters, nfilters, search.key, search.nfilters,
												 room, &search.filters[search.nfilters]);
		 search.nfilters++)
		room /= Max(search.filters[search.nfilters].nvalues, 1);

	if (search.nfilters > 0)
		seek_from_column(&search, 0);
	for (int tablet = first; search.nfilters == 0 && tablet < end; tablet++)
		add_range(view, tablet, 0, count_vectors(view, tablet));
	if (search.nfilters > 0 && view->nranges > first_range + 1)
		join_ranges(view, first_range);
}

static bool
pick_from_log(CsView *view, const CsKeyFilter *filters, int nfilters)
{
	CsSortKey	key = cs_sort_key_of(view->table->rel);
	CsKeyFilter filter;

	return key.ncolumns > 0 && combine_filters(filters, nfilters, &key, 0, MAX_NPOINTS, &filter) &&
		   cs_view_pick_log_rows(view, &filter);
}

int
cs_view_seek(CsView *view, const CsKeyFilter *filters, int nfilters, bool pick, CsRange **ranges)
{
	view->nranges = 0;

	/* A serializable scan conflicts with the writers of rows that it rejects, too. */
	if (view->viewer.serializable)
		nfilters = 0;
	for (int first = 0, end; first < view->ntablets; first = end)
	{
		end = cs_view_end_of_run(view, first);
		seek_in_tablets(view, first, end, filters, nfilters);
	}
	if (pick && nfilters > 0 && view->npieces > 0 && pick_from_log(view, filters, nfilters))
	{
		if (view->npicked > 0)
			add_range(view, view->ntablets + (int) view->npieces, 0, 1);
	}
	else
	{
		for (uint32 piece = 0; piece < view->npieces; piece++)
			add_range(view, view->ntablets + (int) piece, 0, 1);
	}
	*ranges = view->ranges;
	return view->nranges;
}
