/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the stack workloads share. */
#pragma once

#include <dlfcn.h>
#include <err.h>

#include "frame.h"

FRAME int through_library(const char *path, int (*callback)(void))
{
#ifndef STATIC
	void *library = dlopen(path, RTLD_NOW);
	int (*enter)(int (*)(void)) = library ? dlsym(library, "enter") : NULL;

	if (!enter)
		errx(1, "%s", dlerror());
	enter(callback);
	dlclose(library);
#endif
	return 0;
}
