// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A library that calls back from two levels of inlined functions. */
int enter(int (*callback)(void));

static inline __attribute__((always_inline)) int inner_inlined(int (*callback)(void))
{
	return callback() + 1;
}

static inline __attribute__((always_inline)) int outer_inlined(int (*callback)(void))
{
	return inner_inlined(callback) * 3;
}

int enter(int (*callback)(void))
{
	return outer_inlined(callback) + 1;
}
