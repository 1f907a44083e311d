/*
 * xlocale.h
 *		A stand-in for the header that glibc 2.26 removed.
 *
 * A PostgreSQL that was configured against an older glibc, as conda-forge's is, includes it.
 */
#include <locale.h>
