/*
 * verify.h
 *		What the checks of a tablet share.  Private to this folder.
 */
#ifndef CS_VERIFY_H
#define CS_VERIFY_H

#include "tablet/cursor.h"

/* Report that the values of a cursor's chunk do not agree with its subject, unless they do. */
static inline void
cs_verify_require(const CsCursor *cursor, bool condition, const char *subject)
{
	if (unlikely(!condition))
		cs_source_damaged(cursor->context.source,
						  psprintf("The values of chunk %d do not agree with its %s.",
								   cs_cursor_chunkno(cursor), subject));
}

/*
 * Check a chunk and all below it against their children and indexes.  owners is
 * as in CsValues.  Each chunk has been found sound by itself.
 */
extern void cs_verify_tree(CsTablet *tablet, CsSource *source, int chunk, const uint32 *owners);

#endif
