/*
 * clock.c
 *		Look for the launcher, and then for a job of pg_cron.
 */
#include "postgres.h"

#include "background/launcher.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "functions/clock.h"
#include "policy/policy.h"
#include "storage/guard.h"
#include "storage/options.h"
#include "utils/rel.h"

/* Fails if the caller may not use pg_cron. */
static void
look_for_job(void *found)
{
	SPI_connect();
	SPI_execute("SELECT FROM cron.job WHERE active"
				" AND database OPERATOR(pg_catalog.=) pg_catalog.current_database()"
				" AND command OPERATOR(pg_catalog.~*) 'columnstore[.]compact'",
				false, 1);
	*(bool *) found = SPI_processed > 0;
	SPI_finish();
}

void
cs_clock_advise(Relation rel)
{
	bool has_cron = OidIsValid(get_extension_oid("pg_cron", true));
	bool has_job = false;

	if (!cs_policies_need_clock(rel) || RelationUsesLocalBuffers(rel) ||
		(cs_launcher_exists() && cs_options_of(rel)->auto_compact))
		return;
	if (has_cron)
		cs_guard_succeeds(look_for_job, &has_job);
	if (!has_job)
		ereport(
			NOTICE,
			errmsg("nothing will carry out the policies of table \"%s\" while nobody writes to it",
				   RelationGetRelationName(rel)),
			errdetail("%s, and %s.",
					  cs_launcher_exists() ? "Its option auto_compact is off" :
											 "columnstore is not in shared_preload_libraries",
					  has_cron ? "no job of pg_cron was found that compacts it" :
								 "this database does not have pg_cron"),
			errhint("Change that, or have pg_cron or another scheduler run \"CALL "
					"columnstore.compact()\"."));
}
