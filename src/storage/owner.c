/*
 * owner.c
 *		Change the user and the settings, as PostgreSQL does for an index's expressions.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/owner.h"
#include "utils/guc.h"

/* All that decides what a name or a literal means, or what a stable function returns. */
static const char *const settings[][2] = {{"search_path", "pg_catalog, pg_temp"},
										  {"TimeZone", "UTC"},
										  {"DateStyle", "ISO, MDY"},
										  {"IntervalStyle", "postgres"},
										  {"extra_float_digits", "1"},
										  {"bytea_output", "hex"},
										  {"lc_monetary", "C"},
										  {"lc_numeric", "C"},
										  {"lc_time", "C"},
										  {"xmlbinary", "base64"},
										  {"xmloption", "content"},
										  {"default_text_search_config", "pg_catalog.simple"},
										  {"array_nulls", "on"},
										  {"standard_conforming_strings", "on"},
										  {"transform_null_equals", "off"},
										  {"quote_all_identifiers", "off"}};

CsCaller
cs_owner_enter(Oid owner)
{
	CsCaller caller;

	GetUserIdAndSecContext(&caller.user, &caller.restrictions);
	SetUserIdAndSecContext(owner, caller.restrictions | SECURITY_RESTRICTED_OPERATION);
	caller.guc_level = NewGUCNestLevel();
	for (int i = 0; i < lengthof(settings); i++)
		if (strcmp(GetConfigOption(settings[i][0], false, false), settings[i][1]) != 0)
			cs_owner_set(settings[i][0], settings[i][1]);
	return caller;
}

void
cs_owner_set(const char *name, const char *value)
{
	set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void
cs_owner_leave(CsCaller caller)
{
	AtEOXact_GUC(false, caller.guc_level);
	SetUserIdAndSecContext(caller.user, caller.restrictions);
}
