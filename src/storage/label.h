/*
 * label.h
 *		The security labels that hold the options of tables and columns.
 */
#ifndef CS_LABEL_H
#define CS_LABEL_H

#include "access/attnum.h"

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

typedef struct CsLabel
{
	uint8 choices[CS_NSETTINGS];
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

/*
 * A table's own labels by attribute number, with that of the table at 0.
 * Returns NULL if it has none.  Needs no lock on the table.
 */
extern CsLabel *cs_label_read(Oid relid, int *nlabels);

/* The caller holds ShareUpdateExclusiveLock, and afterwards calls cs_label_announce(). */
extern void cs_label_write(Oid relid, AttrNumber attno, CsLabel label);

/* Make all sessions read the labels again, for the table and its partitions. */
extern void cs_label_announce(Oid relid);

#endif
