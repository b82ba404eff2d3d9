// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A seed for the fuzzer: a tiny library that passes for both a Go program and CPython. */
#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*) */
const unsigned long Py_Version = 0x030c00f0;
char _PyRuntime[8];
void _PyEval_EvalFrameDefault(void);

void _PyEval_EvalFrameDefault(void)
{
	asm volatile(".fill 16, 2, 0x050f");
}
/* NOLINTEND(*reserved-identifier,cert-dcl*) */

__attribute__((section(".go.buildinfo"), used)) static const char build_info[] = "Go";

struct table {
	uint8_t magic[8];
	uint64_t nr_functions, nr_files, text, names_offset, unused[2], pc_offset, index_offset;
	char names[16];
	uint8_t pc_tables[8];
	uint32_t index[4], descriptor[5];
};

/* The linker is told to put .text at 0x800. */
__attribute__((section(".gopclntab"), used)) static const struct table table = {
	.magic = { 0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8 },
	.nr_functions = 1,
	.text = 0x800,
	.names_offset = offsetof(struct table, names),
	.pc_offset = offsetof(struct table, pc_tables),
	.index_offset = offsetof(struct table, index),
	.names = "main.main",
	.pc_tables = { 0, 2, 8, 16, 8 },
	.index = { 0, 16, 32 },
	.descriptor = { [4] = 1 },
};
