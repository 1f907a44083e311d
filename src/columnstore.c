/*
 * columnstore.c
 *		Load the library: its settings, and each layer's hooks.
 *
 * This may run while a relation is being opened, so it reads no catalog.
 */
#include "postgres.h"

#include "am/am.h"
#include "background/board.h"
#include "background/launcher.h"
#include "background/visit.h"
#include "background/wake.h"
#include "compaction/reclaim.h"
#include "compaction/vacuum.h"
#include "encoding/simd.h"
#include "fmgr.h"
#include "functions/ddl.h"
#include "planner/planner.h"
#include "storage/builder.h"
#include "storage/label.h"
#include "tablet/writer.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

extern PGDLLEXPORT void _PG_init(void);

static bool simd = true;

static void
assign_simd(bool value, void *extra)
{
	cs_simd_choose(value);
}

void
_PG_init(void)
{
	DefineCustomBoolVariable("columnstore.simd",
							 "Lets kernels use AVX2 where the processor has it.", NULL, &simd, true,
							 PGC_USERSET, 0, NULL, assign_simd, NULL);
	DefineCustomIntVariable("columnstore.tablet_rows",
							"Sets the most rows that a new tablet holds.", NULL,
							&cs_tablet_max_nrows, cs_tablet_max_nrows, 10, CS_TABLET_MAX_NROWS,
							PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("columnstore.standby_delay",
							"Sets how long replaced pages are kept for the queries of standbys.",
							"It applies while a standby is connected or has a replication slot.",
							&cs_standby_delay, cs_standby_delay, 0, INT_MAX / 1000, PGC_SUSET,
							GUC_UNIT_S, NULL, NULL, NULL);
	DefineCustomBoolVariable("columnstore.autocompact",
							 "Has background workers compact the tables that are written to.", NULL,
							 &cs_autocompact, true, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("columnstore.autocompact_workers",
							"Sets how many databases are compacted at once in the background.",
							NULL, &cs_max_nworkers, cs_max_nworkers, 1, 1024, PGC_SIGHUP, 0, NULL,
							NULL, NULL);
	DefineCustomIntVariable(
		"columnstore.autocompact_interval",
		"Sets the time between background compactions of a table that gets few writes.", NULL,
		&cs_autocompact_interval, cs_autocompact_interval, 1, SECS_PER_DAY, PGC_SIGHUP, GUC_UNIT_S,
		NULL, NULL, NULL);
	cs_wake_init();
	cs_launcher_init();
	cs_label_init();
	cs_ddl_init();
	cs_am_init(cs_vacuum);
	cs_planner_init();
	MarkGUCPrefixReserved("columnstore");
}
