/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * All that a test file includes. Each of the headers below opens with its own manual.
 *
 *	static void call_getppid_thrice(void *unused)
 *	{
 *		for (int i = 0; i < 3; i++)
 *			syscall(SYS_getppid);
 *	}
 *
 *	TEST(getppid_is_counted)
 *	{
 *		struct run *run = count_function(call_getppid_thrice, NULL, "-b syscall,errno");
 *
 *		EXPECT_EQ(3, CALLS(run, "syscall=getppid", "errno=null"));
 *	}
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/check.h"
#include "harness/files.h"
#include "harness/run.h"
#include "harness/summaries.h"
#include "harness/test.h"
#include "harness/threads.h"
