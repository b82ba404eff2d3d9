/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What BPF must be told of CPython. include/python.h has the ABI. */
#pragma once

#include "python.h"
#include "unwind/elf_file.h"

#define PYTHON_EVAL_SYMBOL "_PyEval_EvalFrameDefault"

void init_python_config(struct python_config *config);

/* Returns whether @file is an interpreter, of any version. */
bool read_python_module(struct python_module *python, const struct elf_file *file);
