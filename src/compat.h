/*
 * compat.h
 *		Differences between the supported PostgreSQL releases.
 *
 * Code is written for the newest release.  Each shim below gives that
 * spelling to older ones and names the release that made it necessary.
 */
#ifndef CS_COMPAT_H
#define CS_COMPAT_H

#if PG_VERSION_NUM < 150000
#error "columnstore needs PostgreSQL 15 or later"
#endif

#if SIZEOF_DATUM != 8 || defined(WORDS_BIGENDIAN) || !defined(HAVE_INT128)
#error "columnstore needs a 64-bit little-endian platform"
#endif

/* 16 moved the varlena macros out of postgres.h. */
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* 16 made one function of the checks of rights.  Only functions are checked here. */
#if PG_VERSION_NUM < 160000
#define object_aclcheck(classid, objectid, roleid, mode) pg_proc_aclcheck(objectid, roleid, mode)
#endif

#endif
