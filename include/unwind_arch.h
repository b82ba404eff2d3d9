/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Everything about unwinding that differs between architectures.
 *
 * REG_ is a word of the saved user registers, laid out as ptrace gives them. SIGNAL_ is a byte
 * offset from the stack pointer with which a handler returns. DWARF_ is a register's number in
 * call-frame information.
 *
 * A function keeps a frame record if it has ARCH_SET_FP near its start, and that follows
 * ARCH_SAVE_FP either at once or with no other byte of ARCH_MOVES_SP anywhere before it.
 */
#pragma once

#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)

/* The lazy binder keeps its frame in rbx, and vfork() its return address in rdi. */
enum { REG_FP = 4, REG_BASE = 5, REG_LINK = 14, REG_PC = 16, REG_SP = 19, NR_REGS };
enum { DWARF_BASE = 3, DWARF_LINK = 5, DWARF_FP = 6, DWARF_SP = 7, DWARF_PC = 16 };
enum {
	SIGNAL_CONTEXT = 0,
	SIGNAL_LINK = 104,
	SIGNAL_FP = 120,
	SIGNAL_BASE = 128,
	SIGNAL_SP = 160,
	SIGNAL_PC = 168,
};

#define ARCH_MACHINE	       EM_X86_64
#define ARCH_RECORD_ENDS_FRAME true
#define ARCH_SIGNS_ADDRESSES   false
#define ARCH_SYSCALL	       "\x0f\x05"
#define ARCH_SYSCALL_SIZE      2
#define ARCH_SIGRETURN	       "__restore_rt"
#define ARCH_SET_FP	       "\x48\x89\xe5"			      /* mov %rsp,%rbp */
#define ARCH_SAVE_FP	       "\x55"				      /* push %rbp */
#define ARCH_MOVES_SP	       "\x50\x51\x52\x53\x54\x55\x56\x57\xec" /* in every push and sub */
#define ARCH_VDSO_PREFIX       "__vdso_"
#define ARCH_LEAF_RULE	       { .kind = RULE_SP, .cfa = 1, .return_address = -1 }
#define ARCH_PYTHON_TRAMPOLINE 0x8348d1ff08ec8348 /* sub $8,%rsp; call *%rcx; add ... */
#define ARCH_PLT_HEADER	       16
#define ARCH_PLT_RULE	       { .kind = RULE_PLT, .cfa = 11, .return_address = -1 }

#elif defined(__TARGET_ARCH_arm64) || defined(__aarch64__)

enum { REG_BASE = 19, REG_FP = 29, REG_LINK = 30, REG_SP = 31, REG_PC = 32, NR_REGS };
enum { DWARF_BASE = 19, DWARF_FP = 29, DWARF_LINK = 30, DWARF_SP = 31, DWARF_PC = 32 };
enum {
	SIGNAL_CONTEXT = 128,
	SIGNAL_BASE = 312 + 8 * REG_BASE,
	SIGNAL_FP = 312 + 8 * REG_FP,
	SIGNAL_LINK = 312 + 8 * REG_LINK,
	SIGNAL_SP = 312 + 8 * REG_SP,
	SIGNAL_PC = 312 + 8 * REG_PC,
};

#define ARCH_MACHINE	       EM_AARCH64
#define ARCH_RECORD_ENDS_FRAME false /* so a frame record does not tell the caller's sp */
#define ARCH_SIGNS_ADDRESSES   true
#define ARCH_SYSCALL	       "\x01\x00\x00\xd4"
#define ARCH_SYSCALL_SIZE      4
#define ARCH_SIGRETURN	       "__kernel_rt_sigreturn"
#define ARCH_SET_FP	       "\xfd\x03\x00\x91" /* mov x29, sp */
#define ARCH_SAVE_FP	       ""
#define ARCH_MOVES_SP	       ""
#define ARCH_VDSO_PREFIX       "__kernel_"
#define ARCH_LEAF_RULE	       { .kind = RULE_SP }
#define ARCH_PYTHON_TRAMPOLINE 0 /* it keeps a frame record */
#define ARCH_PLT_HEADER	       32
#define ARCH_PLT_RULE	       ARCH_LEAF_RULE

#else
#error "no unwinder for this architecture"
#endif

/* On both, a ucontext describes the alternate signal stack at these offsets. */
enum { SIGNAL_STACK = SIGNAL_CONTEXT + 16, SIGNAL_STACK_SIZE = SIGNAL_CONTEXT + 32 };
