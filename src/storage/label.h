/*
 * label.h
 *		The security labels that hold the options of tables and columns.
 */
#ifndef CS_LABEL_H
#define CS_LABEL_H

#include "access/attnum.h"
#include "nodes/pg_list.h"
#include "utils/relcache.h"

typedef enum CsSetting
{
	CS_SETTING_ORDER_BY,
	CS_SETTING_BLOOM,
	CS_SETTING_COMPRESSION,
	CS_SETTING_AUTO_COMPACT,
	CS_NSETTINGS
} CsSetting;

/* Each setting is one of a few words, numbered from 1. */
#define CS_UNSET 0

/* On a table, order_by says that it has no key.  On a column, it gives the place in the key. */
#define CS_ORDER_NONE 1
#define CS_ORDER_CHOICE(place, descending) (2 + 2 * (place) + (descending))
#define CS_ORDER_IS_DESCENDING(choice) ((choice) % 2 == 1)

/* Of bloom; auto_compact has no automatic choice. */
typedef enum CsToggle
{
	CS_TOGGLE_ON = 1,
	CS_TOGGLE_OFF,
	CS_TOGGLE_AUTO
} CsToggle;

typedef enum CsCompression
{
	CS_COMPRESSION_AUTO = 1,
	CS_COMPRESSION_NONE,
	CS_COMPRESSION_FAST,
	CS_COMPRESSION_ZSTD
} CsCompression;

/* The options whose values are texts; see definition.h. */
typedef enum CsTextKind
{
	CS_TEXT_INVERTED,
	CS_TEXT_TIME_COLUMN,
	CS_TEXT_TTL,
	CS_TEXT_KEEP_LATEST,
	CS_TEXT_KEEP_VERSIONS,
	CS_TEXT_COMPACT_QUERY,
	CS_TEXT_COMPACT_AFTER,
	CS_TEXT_COLD_AFTER,
	CS_TEXT_TIME_ZONE,
	CS_TEXT_ROLLUP, /* the only one with names, and not an option of configure() */
	CS_NTEXT_KINDS
} CsTextKind;

typedef struct CsText
{
	CsTextKind kind;
	char	  *name; /* empty unless the kind has names */
	char	  *value;
} CsText;

typedef struct CsLabel
{
	uint8 choices[CS_NSETTINGS];
	List *texts; /* CsTexts */
} CsLabel;

/* Make SECURITY LABEL accept our labels, which is how a dump restores them. */
extern void cs_label_init(void);

extern const char *cs_setting_name(CsSetting setting);

/* CS_NSETTINGS if there is none of that name. */
extern CsSetting cs_setting_find(const char *name);

/* NULL past the last choice. */
extern const char *cs_setting_word(CsSetting setting, int choice);

/* CS_UNSET if the word is not one of the choices. */
extern int cs_setting_choice(CsSetting setting, const char *word);

extern const char *cs_text_kind_name(CsTextKind kind);

/* CS_NTEXT_KINDS if there is none of that name. */
extern CsTextKind cs_text_kind_find(const char *name);

/* For messages: option "ttl", or rollup "daily". */
extern char *cs_text_describe(CsTextKind kind, const char *name);

/* NULL if the label has none. */
extern const char *cs_label_text(const CsLabel *label, CsTextKind kind, const char *name);

/* A null value removes it. */
extern void cs_label_set_text(CsLabel *label, CsTextKind kind, const char *name, const char *value);

/* The OIDs of the tables whose labels count for this one, nearest first. */
extern List *cs_label_levels(Relation rel);

/*
 * A table's own labels by attribute number, with that of the table at 0.
 * Returns NULL if it has none.  Needs no lock on the table.
 */
extern CsLabel *cs_label_read(Oid relid, int *nlabels);

/* The OIDs of the tables whose own label has these bytes. */
extern List *cs_label_tables_with(const char *bytes);

/* The caller holds ShareUpdateExclusiveLock, and afterwards calls cs_label_announce(). */
extern void cs_label_write(Oid relid, AttrNumber attno, CsLabel label);

/* Make all sessions read the labels again, for the table and its partitions. */
extern void cs_label_announce(Oid relid);

#endif
