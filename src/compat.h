/*
 * compat.h
 *		Differences between the supported PostgreSQL releases that every layer meets.
 *
 * Code is written for the newest release.  Each shim, here and in shims.h, gives
 * that spelling to older ones, under the release that made it necessary.
 */
#ifndef CS_COMPAT_H
#define CS_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "columnstore needs PostgreSQL 15, 16, 17 or 18"
#endif

#if SIZEOF_DATUM != 8 || defined(WORDS_BIGENDIAN) || !defined(HAVE_INT128)
#error "columnstore needs a 64-bit little-endian platform"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#else
#define RelFileLocator RelFileNode
#define RelFileLocatorEquals RelFileNodeEquals
#define rd_locator rd_node
#endif

#endif
