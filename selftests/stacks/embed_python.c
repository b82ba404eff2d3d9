// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* embed_python LIBPYTHON ARG...: runs an interpreter that is a shared library. */
#include <dlfcn.h>
#include <err.h>

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
	int (*run_python)(int, char **) = library ? dlsym(library, "Py_BytesMain") : nullptr;

	if (!run_python)
		errx(1, "%s", dlerror());
	return run_python(argc - 1, argv + 1);
}
