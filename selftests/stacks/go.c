// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A library laid out as Go is: frame pointers, .debug_frame, and a syscall without a frame. */
#include <sys/syscall.h>

#include "frame.h"

int enter(int (*callback)(void));

__attribute__((section(".go.buildinfo"), used)) static const char build_info[] = "Go buildinf:";

FRAME void frameless(void)
{
#ifdef __x86_64__
	asm volatile("mov %0, %%eax; syscall" : : "i"(SYS_getppid) : "rax", "rcx", "r11");
#else
	asm volatile("mov x8, %0; svc 0" : : "i"(SYS_getppid) : "x0", "x8");
#endif
}

FRAME void its_caller(void)
{
	frameless();
}

int enter(int (*callback)(void))
{
	its_caller();
	return 0;
}
