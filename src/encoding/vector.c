/*
 * vector.c
 *		Serial numbers that tell dictionaries apart.
 */
#include "postgres.h"

#include "encoding/vector.h"

uint64
cs_dict_next_serial(void)
{
	static uint64 last_serial = 0;

	return ++last_serial;
}
