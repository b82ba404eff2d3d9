/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Declaring tests, in the manner of the kernel's kselftest harness.
 *
 * Each test runs in a process and a mount namespace of its own, with an empty scratch directory as
 * its working directory. However it ends, its descendants are killed and the directory is removed,
 * so it need not free, close or unmount anything. What it prints is shown if it fails.
 *
 *	TEST(name) { ... }
 *	TEST(name, .where = GUEST_ONLY, .timeout_seconds = 60) { ... }
 *
 *	FIXTURE(mounted) { const char *root; };
 *	FIXTURE_VARIANT(mounted) { const char *type; };		(variants are optional)
 *	FIXTURE_VARIANT_ADD(mounted, ext4) { "ext4" };
 *	FIXTURE_VARIANT_ADD(mounted, xfs, .where = HOST_ONLY) { "xfs" };
 *	FIXTURE_SETUP(mounted) { self->root = mount_filesystem(variant->type, "mnt"); }
 *	TEST_F(mounted, name) { ... self, variant ... }
 *
 * Their full names are FILE.name and FILE.mounted.ext4.name.
 */
#pragma once

#include <stddef.h>

/* A test is left out where it does not apply. That is not a skip. */
enum test_environment {
	ANYWHERE,
	HOST_ONLY,
	GUEST_ONLY,
	NO_BPF, /* on the host only, and even on one where we are not root or cannot load BPF */
};

struct test_options {
	enum test_environment where;
	unsigned int timeout_seconds; /* 30 by default, and ten times as long in a guest */
	bool may_skip;		      /* otherwise SKIP() fails the run */
	bool on_request;	      /* runs only with --on-request, and then nothing else does */
};

struct test_variant {
	const char *name;
	const void *data;
	struct test_options options; /* only .where is used */
	struct test_variant *next;
};

struct test {
	const char *file;
	const char *fixture;
	const char *name;
	void (*body)(const void *variant);
	struct test_variant **variants;
	struct test_options options;
	struct test *next;
};

void test_register(struct test *test);
void test_register_variant(struct test_variant **list, struct test_variant *variant);

bool is_in_guest(void);

/* The absolute path of the scratch directory. */
const char *get_scratch_directory(void);

/*
 * Has a shell command run once the test and its descendants are gone, last registered first. It
 * is for what outlives a mount namespace, such as a cgroup or a device-mapper table.
 */
void add_cleanup_command(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define TEST_REGISTER(id, ...)                                       \
	__attribute__((constructor)) static void id##_register(void) \
	{                                                            \
		static struct test test = { __FILE__, __VA_ARGS__ }; \
		test_register(&test);                                \
	}

#define TEST(name, ...)                                                             \
	static void test_##name(const void *no_variant);                            \
	TEST_REGISTER(test_##name, NULL, #name, test_##name, NULL, { __VA_ARGS__ }) \
	static void test_##name(const void *no_variant)

#define FIXTURE(fixture)                                \
	static struct test_variant *fixture##_variants; \
	struct fixture##_variant;                       \
	struct fixture##_fixture

#define FIXTURE_VARIANT(fixture) struct fixture##_variant

#define FIXTURE_VARIANT_ADD(fixture, name, ...)                                  \
	static const struct fixture##_variant fixture##_##name##_data;           \
	__attribute__((constructor)) static void fixture##_##name##_add(void)    \
	{                                                                        \
		static struct test_variant variant = { #name,                    \
						       &fixture##_##name##_data, \
						       { __VA_ARGS__ } };        \
		test_register_variant(&fixture##_variants, &variant);            \
	}                                                                        \
	static const struct fixture##_variant fixture##_##name##_data =

#define FIXTURE_FUNCTION(fixture, name)                              \
	static void fixture##_##name(struct fixture##_fixture *self, \
				     const struct fixture##_variant *variant)

#define FIXTURE_SETUP(fixture) FIXTURE_FUNCTION(fixture, setup)

#define TEST_F(fixture, name, ...)                                               \
	FIXTURE_FUNCTION(fixture, name);                                         \
	static void fixture##_##name##_run(const void *variant)                  \
	{                                                                        \
		static struct fixture##_fixture self;                            \
		fixture##_setup(&self, variant);                                 \
		fixture##_##name(&self, variant);                                \
	}                                                                        \
	TEST_REGISTER(fixture##_##name, #fixture, #name, fixture##_##name##_run, \
		      &fixture##_variants, { __VA_ARGS__ })                      \
	FIXTURE_FUNCTION(fixture, name)
