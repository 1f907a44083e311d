/*
 * json_paths.h
 *		Choose the paths of some jsonb documents that get chunks.  Private to this folder.
 */
#ifndef CS_JSON_PATHS_H
#define CS_JSON_PATHS_H

#include "tablet/json.h"
#include "tablet/tree.h"

typedef struct CsJsonPath
{
	CsSlice			   key;		/* with eight readable bytes after it */
	struct CsJsonPath *members; /* in the order of their keys */
	int				   nmembers;
	struct CsJsonPath *elements;
	bool			   is_indexed;
	bool			   leads_to_index; /* this path or one below it is indexed */
	struct CsGathered *gathered;	   /* for the shredder */
} CsJsonPath;

/*
 * The root of the tree of paths, in the current memory context.  Besides those
 * that options name, it has up to max_npaths.  NULL if it meets a document that
 * cannot be split.
 */
extern CsJsonPath *cs_json_choose_paths(const CsValues *documents, const CsChunkOptions *options,
										int max_npaths);

#endif
