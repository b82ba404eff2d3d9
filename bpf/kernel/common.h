/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every BPF file needs: the globals, and the one way to read kernel memory. */
#pragma once

#include <stddef.h>

#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "config.h"
#include "hash.h"

extern const volatile struct config config;
extern struct shared_state state;

#define likely(x)	 __builtin_expect(!!(x), 1)
#define unlikely(x)	 __builtin_expect(!!(x), 0)
#define READ_ONCE(x)	 (*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, v) (*(volatile typeof(x) *)&(x) = (v))
#define BIT(n)		 (1ULL << (n))

/* The minimal object has no path resolution, stacks or other sources: see syscall/hooks.bpf.c. */
#ifdef MINIMAL_OBJECT
#define IS_FULL_OBJECT false
#else
#define IS_FULL_OBJECT true
#endif

/* Marks a kernel type. It lists only the members in use; CO-RE finds them by name. */
#define __kernel_type __attribute__((preserve_access_index))

/* For a map that a header defines. bpftool 7.1 misplaces one that it first meets as an extern. */
#define __shared_map SEC(".maps") __weak

/*
 * Runs @statement for each @index below @count, a member of config that is at least 1. The verifier
 * walks every iteration with a known index, so it drops the code that none needs. The first
 * iteration is peeled, with constant offsets and no loop around it, because it is usually the only
 * one.
 */
#define for_each_index(index, count, statement)                           \
	do {                                                              \
		{                                                         \
			const __u64 index = 0;                            \
			statement;                                        \
		}                                                         \
		for (__u64 index = 1; unlikely(index < (count)); index++) \
			statement;                                        \
	} while (0)

/* @index modulo @size, a power of two, in a form that clang cannot hide from the verifier. */
static __always_inline __u64 mask_index(__u64 index, __u64 size)
{
	barrier_var(index);
	return index & (size - 1);
}

/* To the verifier, the difference of two pointers is a number, and the task comes in both forms. */
static __always_inline __u64 pointer_to_scalar(const void *pointer)
{
	__u64 distance = (__u64)pointer - (__u64)bpf_get_current_task_btf();

	barrier_var(distance);
	return distance + bpf_get_current_task();
}

#ifdef DIRECT_LOADS

/* bpftool 7.1 cannot link two objects that both mark a function __ksym, so only the first does. */
#ifdef LINKED_FIRST
extern void *bpf_rdonly_cast(const void *address, __u32 btf_id) __ksym;
#else
extern void *bpf_rdonly_cast(const void *address, __u32 btf_id);
#endif

/* Starts with an array of bytes, so a load of any width through it gives a plain number. */
struct new_utsname {
	char sysname[65];
} __kernel_type;

#define read_kernel(type, address)                        \
	(*(const volatile typeof(type) *)bpf_rdonly_cast( \
		(const void *)(address), bpf_core_type_id_kernel(struct new_utsname)))

#else

static __always_inline __u64 probe_read_word(const void *address, __u32 size)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, size, address);
	return word;
}

#define read_kernel(type, address) \
	((typeof(type))probe_read_word((const void *)(address), sizeof(type)))

#endif

/*
 * kread(dentry, d_parent) is dentry->d_parent for a pointer that the verifier knows nothing
 * about: one load where the kernel has bpf_rdonly_cast (6.2), a helper call otherwise. A bad
 * address reads as 0, and to the verifier the result is a number, even if it is a pointer.
 *
 * Pointers that a hook or a helper provides have types already, and plain -> is as fast.
 */
#define kread(pointer, member) read_kernel(typeof((pointer)->member), &(pointer)->member)
