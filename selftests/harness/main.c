// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The runner: picks the tests that apply, runs them one at a time, and reports in TAP. */
#include <argp.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "internal.h"

static struct test *tests, **tests_tail = &tests;

static struct {
	bool list, verbose, no_bpf, on_request;
	char **patterns;
	int nr_patterns;
} arguments;

static struct {
	unsigned int planned, passed, failed, skipped, unexpected_skips;
} totals;

void test_register(struct test *test)
{
	*tests_tail = test;
	tests_tail = &test->next;
}

void test_register_variant(struct test_variant **list, struct test_variant *variant)
{
	while (*list)
		list = &(*list)->next;
	*list = variant;
}

static bool applies_here(enum test_environment where)
{
	return where == ANYWHERE || (where == GUEST_ONLY) == is_in_guest();
}

static bool is_selected(const struct test *test, const struct test_variant *variant,
			const char *name)
{
	if (!applies_here(test->options.where) || !applies_here(variant->options.where) ||
	    test->options.on_request != arguments.on_request ||
	    (arguments.no_bpf && test->options.where != NO_BPF))
		return false;
	for (int i = 0; i < arguments.nr_patterns; i++)
		if (text_matches(name, arguments.patterns[i]))
			return true;
	return !arguments.nr_patterns;
}

static char *format_test_name(const struct test *test, const struct test_variant *variant)
{
	const char *file = strchr(test->file, '/') + 1;
	char *name = textf("%.*s", (int)strcspn(file, "."), file);

	if (test->fixture)
		name = textf("%s.%s", name, test->fixture);
	if (variant->name)
		name = textf("%s.%s", name, variant->name);
	return textf("%s.%s", name, test->name);
}

static void visit_tests(void (*visit)(const struct test *, const void *variant, const char *name))
{
	static const struct test_variant no_variant;

	for (const struct test *test = tests; test; test = test->next) {
		const struct test_variant *variant = test->variants ? *test->variants : NULL;

		for (variant = variant ?: &no_variant; variant; variant = variant->next) {
			const char *name = format_test_name(test, variant);

			if (is_selected(test, variant, name))
				visit(test, variant->data, name);
		}
	}
}

static void plan_test(const struct test *test, const void *variant, const char *name)
{
	totals.planned++;
	if (arguments.list)
		puts(name);
}

static void run_test(const struct test *test, const void *variant, const char *name)
{
	unsigned int number = totals.passed + totals.failed + totals.skipped + 1;
	long long start_ns = read_monotonic_ns();
	char *output = test_execute(test, variant);
	bool skipped = *test_result->skipped;

	if (test_result->failed || arguments.verbose)
		for (char *line = strtok(output, "\n"); line; line = strtok(NULL, "\n"))
			printf("# %s\n", line);
	free(output);

	if (test_result->failed) {
		totals.failed++;
		printf("not ok %u %s\n", number, name);
	} else if (skipped) {
		totals.skipped++;
		totals.unexpected_skips += !test->options.may_skip;
		printf("%sok %u %s # SKIP %s\n", test->options.may_skip ? "" : "not ", number, name,
		       test_result->skipped);
	} else {
		totals.passed++;
		printf("ok %u %s # %.2f s\n", number, name,
		       (double)(read_monotonic_ns() - start_ns) / 1e9);
	}
}

static void set_environment(void)
{
	char *self = realpath("/proc/self/exe", NULL);

	ASSERT_TRUE(self);

	const char *build = dirname(dirname(self));
	const char *binary = getenv("SYSTALLY") ?: textf("%s/systally", build);

	OK(setenv("SYSTALLY", realpath(binary, NULL) ?: binary, true));
	OK(setenv("BUILD", build, true));
	OK(setenv("SOURCE", SOURCE_DIR, true));
	OK(setenv("PATH", textf("%s/selftests/workloads:/usr/sbin:/usr/bin:/sbin:/bin", build),
		  true));
	OK(setenv("LC_ALL", "C", true));
	umask(022);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	switch (key) {
	case 'l':
		arguments.list = true;
		return 0;
	case 'v':
		arguments.verbose = true;
		return 0;
	case 'n':
		arguments.no_bpf = true;
		return 0;
	case 'r':
		arguments.on_request = true;
		return 0;
	case ARGP_KEY_ARGS:
		arguments.patterns = state->argv + state->next;
		arguments.nr_patterns = state->argc - state->next;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp parser = {
	.options =
		(const struct argp_option[]){
			{ "list", 'l', .doc = "Only print the names" },
			{ "verbose", 'v', .doc = "Show the output of tests that pass, too" },
			{ "no-bpf", 'n', .doc = "Only the tests that need neither root nor BPF" },
			{ "on-request", 'r', .doc = "The long tests that are otherwise left out" },
			{},
		},
	.parser = parse_option,
	.args_doc = "[REGEX...]",
	.doc = "Run the tests whose names match, or all. SYSTALLY names another binary to test.",
};

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	argp_parse(&parser, argc, argv, 0, NULL, NULL);
	test_result = mmap(NULL, sizeof(*test_result), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (test_result == MAP_FAILED)
		abort();
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	set_environment();

	visit_tests(plan_test);
	if (arguments.list)
		return EXIT_SUCCESS;
	printf("TAP version 13\n1..%u\n", totals.planned);
	visit_tests(run_test);
	if (!totals.planned)
		puts("# no test matches");
	printf("%u passed, %u failed, %u skipped\n", totals.passed, totals.failed, totals.skipped);
	return !totals.planned || totals.failed || totals.unexpected_skips;
}
