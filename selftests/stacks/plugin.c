// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A library that calls back from two frames down. It is built in many ways, each with its INNER. */
#include "frame.h"

int enter(int (*callback)(void));

FRAME int INNER(int (*callback)(void))
{
	return callback() + 1;
}

int enter(int (*callback)(void))
{
	return INNER(callback) + 1;
}
