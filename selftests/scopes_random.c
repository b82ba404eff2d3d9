// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Random calls, with random paths, in a random tree of symlinks, mounts and odd names. The rows
 * must match what the kernel says through O_PATH and /proc/self/fd. $SELFTEST_SEED picks the tree.
 *
 * The workload is confined by chroot. Its directories a, b and c, two levels deep, never move; the
 * other names come and go. Its oracle uses only calls that are not counted.
 */
#include <limits.h>
#include <sys/mman.h>
#include <sys/xattr.h>

#include "scopes_filesystems.h"
#include "uring.h"

#define NR_CALLS    (is_in_guest() ? 400 : 4000)
#define NR_BINDS    2
#define NR_NESTED   2
#define MAX_LINKS   40
#define BUFFER_SIZE 8192

static const char *const fixed_names[] = { "a", "b", "c" };
static const char *const variable_names[] = {
	"f",
	"g.txt",
	"l",
	"m",
	"odd \n\\\xff\"",
	"...",
	"eight678",
	"a name of some length, 2024.tar.gz",
};

struct expected {
	const char *syscall;
	bool in_scope;
	char file[2048], from[2048];
};

struct tree {
	const char *type;
	bool uses_uring;
	const char *root;
	char bind_from[NR_BINDS][8], bind_to[NR_BINDS][8];
	struct expected *calls;
	size_t nr_calls;
};

static int own_fds, base;
static const struct tree *current_tree;

#define ANY(array) (array)[random() % ARRAY_SIZE(array)]

static bool is_one_in(int odds)
{
	return random() % odds == 0;
}

/* Ends in one of variable_names if @ends_in_variable_name. Either way it is short enough for tmpfs
 * to keep inline. */
static void generate_path(char *path, bool ends_in_variable_name)
{
	static const char *const dots[] = { ".", "..", "..", "" };
	bool absolute = is_one_in(2);
	char *end = stpcpy(path, absolute ? "/" : "./");

	for (int left = random() % 4 + absolute; left && end - path < 40; left--)
		end += sprintf(end, "%s/",
			       is_one_in(4) ? ANY(dots) :
			       is_one_in(4) ? ANY(variable_names) :
					      ANY(fixed_names));
	strcpy(end,
	       ends_in_variable_name || !is_one_in(3) ? ANY(variable_names) : ANY(fixed_names));
}

/* ext4 keeps a symlink target of 60 bytes or more in a block of its own. */
static void generate_symlink_target(char *target)
{
	generate_path(target, false);
	if (is_one_in(3) && strlen(target) < 50) {
		memmove(target + 61, target, strlen(target) + 1);
		memset(target + 1, '/', 60);
	}
}

static int open_path(int dirfd, const char *path, bool follow)
{
	struct open_how how = { .flags = O_PATH | (follow ? 0 : O_NOFOLLOW) };

	return syscall(SYS_openat2, dirfd, path, &how, sizeof(how));
}

/* Closes @fd. @out is its path followed by @rest, with no slash doubled or at the end. */
static void get_fd_path(int fd, const char *rest, char *out)
{
	char text[2 * BUFFER_SIZE], number[16], *deleted;
	size_t size;

	sprintf(number, "%d", fd);
	text[OK(readlinkat(own_fds, number, text, BUFFER_SIZE))] = '\0';
	deleted = strstr(text, " (deleted)");
	sprintf(deleted ?: text + strlen(text), "/%s", rest);
	size = 0;
	for (const char *at = text; *at; at++)
		if (*at != '/' || (at[1] && at[1] != '/'))
			out[size++] = *at;
	ASSERT_LT(size, sizeof(((struct expected *)0)->file));
	out[size] = '\0';
	close(fd);
}

enum last_component_mode { FOLLOW, NOFOLLOW, ENTRY };

/* Opens @path one component at a time, to find where its lookup stops. */
static void resolve_by_component(int dirfd, const char *path, enum last_component_mode mode,
				 char *out)
{
	int at = OK(open_path(dirfd, path[0] == '/' ? "/" : ".", true)), links = 0;
	char text[BUFFER_SIZE], target[BUFFER_SIZE], *rest = strcpy(text, path);

	while (*(rest += strspn(rest, "/"))) {
		size_t size = strcspn(rest, "/");
		bool last = !rest[size + strspn(rest + size, "/")];
		int next = last && mode == ENTRY ? -1 : open_path(at, strndupa(rest, size), false);
		ssize_t length = next < 0 ? -1 : readlinkat(next, "", target, PATH_MAX);

		if (next < 0)
			break;
		if (length < 0 || (last && mode == NOFOLLOW && !rest[size])) {
			close(at);
			at = next;
			rest += size;
			continue;
		}
		close(next);
		if (links++ == MAX_LINKS)
			break;
		strcpy(target + length, rest + size);
		rest = strcpy(text, target);
		if (*rest == '/') {
			close(at);
			at = OK(open_path(AT_FDCWD, "/", true));
		}
	}
	get_fd_path(at, rest, out);
}

static void resolve_expected_path(int dirfd, const char *path, enum last_component_mode mode,
				  char *out)
{
	int fd = mode == ENTRY ? -1 : open_path(dirfd, path, mode == FOLLOW);

	if (fd < 0)
		resolve_by_component(dirfd, path, mode, out);
	else
		get_fd_path(fd, "", out);
}

static bool is_below(const char *path, const char *directory)
{
	return !strncmp(path, directory, strlen(directory)) && strchr("/", path[strlen(directory)]);
}

/* The scope is /a. A bind mount shows one directory in two places. */
static bool is_in_scope(const struct tree *tree, const char *path)
{
	for (int i = 0; i < NR_BINDS; i++)
		if ((is_below(path, tree->bind_from[i]) || is_below(path, tree->bind_to[i])) &&
		    (is_below(tree->bind_from[i], "/a") || is_below(tree->bind_to[i], "/a")))
			return true;
	return is_below(path, "/a");
}

static enum last_component_mode make_random_lookup(struct expected *call, int dirfd,
						   const char *path)
{
	bool follow = !is_one_in(3);
	int flags = follow ? 0 : AT_SYMLINK_NOFOLLOW;
	struct statx status;

	if (current_tree->uses_uring) {
		call->syscall = is_one_in(2) ? "statx" : "openat";
		if (!strcmp(call->syscall, "statx"))
			PERFORM(statx, 0, dirfd, path, flags, STATX_TYPE, &status);
		else
			close(PERFORM(openat, 0, dirfd, path, follow ? 0 : O_NOFOLLOW, 0));
		return follow ? FOLLOW : NOFOLLOW;
	}
	switch (random() % 5) {
	case 0:
		call->syscall = "newfstatat";
		stat_at(dirfd, path, flags);
		break;
	case 1:
		call->syscall = "statx";
		statx(dirfd, path, flags, is_one_in(2) ? STATX_BASIC_STATS : STATX_TYPE, &status);
		break;
	case 2:
		call->syscall = "faccessat2";
		syscall(SYS_faccessat2, dirfd, path, F_OK, flags);
		break;
	case 3:
		call->syscall = "utimensat";
		utimensat(dirfd, path, NULL, flags);
		break;
	default:
		call->syscall = "openat";
		flags = (follow ? 0 : O_NOFOLLOW) |
			(strchr(path, 0)[-1] != '/' && is_one_in(2) ? O_CREAT : 0);
		close(syscall(SYS_openat, dirfd, path, flags, 0644));
	}
	return follow ? FOLLOW : NOFOLLOW;
}

/* These io_uring operations take the arguments of the syscall @number. */
#define MAKE_CALL(call, op, number, ...)                    \
	do {                                                \
		(call)->syscall = #number;                  \
		if (current_tree->uses_uring) {             \
			(call)->syscall = #op;              \
			PERFORM(op, 0, __VA_ARGS__);        \
		} else {                                    \
			syscall(SYS_##number, __VA_ARGS__); \
		}                                           \
	} while (0)

static void make_random_change(struct expected *call, int dirfd, const char *path)
{
	char other[256];
	int choice = random() % 8, probe;

	generate_path(other, true);
	/* If the old name leads nowhere, the kernel gives no answer for the new one. */
	probe = open_path(base, other, false);
	if (probe < 0 && choice >= 3 && choice <= 5)
		path = ANY(variable_names);
	close(probe);
	resolve_expected_path(dirfd, path, ENTRY, call->file);
	switch (choice) {
	case 0:
		MAKE_CALL(call, mkdirat, mkdirat, dirfd, path, 0755);
		break;
	case 1:
	case 2:
		MAKE_CALL(call, unlinkat, unlinkat, dirfd, path, is_one_in(3) ? AT_REMOVEDIR : 0);
		break;
	case 3:
	case 4:
		resolve_expected_path(base, other, ENTRY, call->from);
		MAKE_CALL(call, renameat, renameat2, base, other, dirfd, path,
			  is_one_in(4) ? RENAME_EXCHANGE : 0);
		break;
	case 5:
		resolve_expected_path(base, other, NOFOLLOW, call->from);
		MAKE_CALL(call, linkat, linkat, base, other, dirfd, path, 0);
		break;
	default:
		generate_symlink_target(other);
		MAKE_CALL(call, symlinkat, symlinkat, other, dirfd, path);
	}
}

/* Moves the working directory or the base descriptor. */
static void change_start_directory(const char *path)
{
	int fd = open_path(AT_FDCWD, path, true);
	struct stat status;

	if (fd >= 0 && !syscall(SYS_fstat, fd, &status) && S_ISDIR(status.st_mode))
		OK(is_one_in(2) ? fchdir(fd) : dup2(fd, base));
	close(fd);
}

/* The kernel has no name for a directory that was moved out from under its bind mount. */
static void reset_unreachable_directory(int dirfd)
{
	int fd = open_path(dirfd, "..", true);

	if (fd < 0) {
		fd = OK(open_path(AT_FDCWD, "/", true));
		OK(dirfd == AT_FDCWD ? fchdir(fd) : dup2(fd, dirfd));
	}
	close(fd);
}

static void make_random_call(struct tree *tree, struct expected *call)
{
	int dirfd = is_one_in(2) ? AT_FDCWD : base;
	bool changes = is_one_in(3);
	char path[256];

	reset_unreachable_directory(AT_FDCWD);
	reset_unreachable_directory(base);
	generate_path(path, changes);
	if (!strcmp(tree->type, "casefold") && is_one_in(3))
		for (char *letter = path; *letter; letter++)
			*letter = g_ascii_toupper(*letter);
	if (changes) {
		make_random_change(call, dirfd, path);
	} else {
		strcat(path, is_one_in(10) ? "/" : "");
		resolve_expected_path(dirfd, path, make_random_lookup(call, dirfd, path),
				      call->file);
		change_start_directory(path);
	}
	call->in_scope = is_in_scope(tree, call->file) || is_in_scope(tree, call->from);
}

static void run_workload(void *trees)
{
	int real_root = OK(open_path(AT_FDCWD, "/", true));

	own_fds = OK(open_path(AT_FDCWD, "/proc/self/fd", true));
	open_ring(4, 0);
	for (struct tree *tree = trees; tree->root; tree++) {
		current_tree = tree;
		OK(chroot(tree->root));
		base = OK(open_path(AT_FDCWD, "/", true));
		OK(fchdir(base));
		for (size_t i = 0; i < tree->nr_calls; i++)
			make_random_call(tree, &tree->calls[i]);
		OK(fchdir(real_root));
		OK(chroot("."));
		child_pause();
	}
}

static const char *mount_tree(const char *type, const char *directory)
{
	if (!strcmp(type, "casefold"))
		return create_casefold_directory(directory);
	if (!strcmp(type, "nfs"))
		return mount_nfs("3", start_nfs_server("server"), directory);
	return mount_filesystem(type, directory);
}

static void create_tree(struct tree *tree, const char *type, bool uses_uring)
{
	char leaves[9][8], swap[8];

	tree->type = type;
	tree->uses_uring = uses_uring;
	tree->root = mount_tree(type, textf("%s%s", type, uses_uring ? "_uring" : ""));
	for (int i = 0; i < 9; i++) {
		int other = random() % (i + 1);

		sprintf(swap, "/%s/%s", fixed_names[i / 3], fixed_names[i % 3]);
		make_directory(textf("%s%s", tree->root, swap));
		memmove(leaves[i], leaves[other], sizeof(swap));
		strcpy(leaves[other], swap);
	}
	for (int i = 0; i < NR_BINDS; i++)
		OK(mount(textf("%s%s", tree->root, strcpy(tree->bind_from[i], leaves[2 * i])),
			 textf("%s%s", tree->root, strcpy(tree->bind_to[i], leaves[2 * i + 1])),
			 NULL, MS_BIND, NULL));
	for (int i = 0; i < NR_NESTED; i++)
		mount_filesystem("tmpfs", textf("%s%s", tree->root, leaves[2 * NR_BINDS + i]));

	tree->nr_calls = NR_CALLS;
	tree->calls = mmap(NULL, tree->nr_calls * sizeof(*tree->calls), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	ASSERT_TRUE(tree->calls != MAP_FAILED);
}

static const char *format_expected_path(const struct tree *tree, const char *path)
{
	GString *text = g_string_new(NULL);

	g_string_append(text, tree->root);
	append_sanitized_name(text, path, strlen(path));
	return text->str;
}

/* A file that was found by its inode is the right one, but may be named through another mount. */
static const char *strip_bind_mount(const struct tree *tree, const char *path)
{
	for (int i = 0; i < NR_BINDS; i++) {
		const char *bound = textf("%s%s", tree->root, tree->bind_to[i]);

		if (is_below(path, bound))
			return textf("%s%s%s", tree->root, tree->bind_from[i],
				     path + strlen(bound));
	}
	return path;
}

static void add_calls(struct json_object *balance, const char *syscall, const char *file,
		      const char *from, long long calls)
{
	bool paired = g_str_has_prefix(syscall, "renameat") || !strcmp(syscall, "linkat");
	const char *key = textf("%s %s %s", syscall, file, paired ? from : "");

	calls += json_object_get_int64(json_object_object_get(balance, key));
	json_object_object_add(balance, key, json_object_new_int64(calls));
}

/* At most @allowed calls may be in another row than the kernel's answer. */
static void expect_rows(const struct tree *tree, struct json_object *rows, long long allowed)
{
	struct json_object *balance = json_object_new_object();
	GString *differences = g_string_new(NULL);
	long long wrong = 0;

	for (size_t i = 0; i < tree->nr_calls; i++) {
		const struct expected *call = &tree->calls[i];
		const char *file = format_expected_path(tree, call->file);

		add_calls(balance, call->syscall, allowed ? strip_bind_mount(tree, file) : file,
			  format_expected_path(tree, call->from), 1);
	}
	for_each_json(row, rows) {
		const char *file = get_json_text(row, "key.file");

		add_calls(balance, get_json_text(row, tree->uses_uring ? "key.op" : "key.syscall"),
			  allowed ? strip_bind_mount(tree, file) : file,
			  get_json_text(row, "key.from"), -get_json_number(row, "calls"));
	}
	json_object_object_foreach(balance, key, value) {
		long long calls = json_object_get_int64(value);

		if (calls)
			g_string_append_printf(differences, "%s %lld: %s\n",
					       calls > 0 ? "lacks" : "has", llabs(calls), key);
		wrong += calls > 0 ? calls : 0;
	}
	if (!EXPECT_LE(wrong, allowed))
		fputs(differences->str, stdout);
}

FIXTURE(trees)
{
	struct tree trees[NR_FILESYSTEMS + 4]; /* ended by one with no root */
	struct resolve_support support;
};

RESOLVE_METHOD_VARIANTS(trees);
FIXTURE_VARIANT_ADD(trees, dcache, .where = GUEST_ONLY){ FUNCTION_HOOKS };

FIXTURE_SETUP(trees)
{
	struct tree *tree = self->trees;
	char *scopes = "";

	self->support = select_resolve_method(variant->disabled);
	srandom(strtoul(getenv("SELFTEST_SEED") ?: "1", NULL, 0));
	for (size_t i = 0; i < NR_FILESYSTEMS; i++)
		create_tree(tree++, filesystems[i], false);
	create_tree(tree++, "ext4", true);
	if (is_in_guest()) {
		create_tree(tree++, "casefold", false);
		create_tree(tree, "nfs", false);
	}
	for (tree = self->trees; tree->root; tree++)
		scopes = textf("%s path = %s/a;", scopes, tree->root);
	write_text(
		"tallies",
		textf("probe calls = syscall.{newfstatat,statx,faccessat2,utimensat,openat,mkdirat,"
		      "unlinkat,renameat2,linkat,symlinkat}\n"
		      "tally named = calls { by = syscall,file,from; count-only }\n"
		      "tally scoped = calls { %1$s by = none; count-only }\n"
		      "tally uring_named = io_uring { by = op,file,from; count-only }\n"
		      "tally uring_scoped = io_uring { %1$s by = none; count-only }\n",
		      scopes));
}

/* Whether every call must be right, even one that is reported as inexact. */
static bool must_be_exact(const struct tree *tree, struct resolve_support support)
{
	if (tree->uses_uring)
		return false;
	return support.has_namei_hooks || !strcmp(tree->type, "ext4") ||
	       !strcmp(tree->type, "tmpfs") ||
	       (support.has_page_cache_links && !strcmp(tree->type, "btrfs"));
}

TEST_F(trees, rows_match_the_kernels_resolution)
{
	pid_t child = child_start(run_workload, self->trees);
	struct run *run = count_start("-c tallies -p %d", child);

	for (const struct tree *tree = self->trees; tree->root; tree++) {
		const char *prefix = tree->uses_uring ? "uring_" : "", *seq;
		const char *named = textf("tally=%snamed", prefix);
		long long scoped = 0, inexact, allowed;

		child_resume(child);
		count_flush(run);
		run_wait_for_summaries(run, 4 * (tree - self->trees + 1));
		seq = textf("seq=%lld", get_json_number(SUMMARY(run, named), "seq"));
		inexact = HEALTH(run, "located_by_name", named, seq);
		allowed = must_be_exact(tree, self->support) ? 0 : inexact;
		for (size_t call = 0; call < tree->nr_calls; call++)
			scoped += tree->calls[call].in_scope;
		printf("%s%s: %lld in scope, %lld inexact\n", prefix, tree->type, scoped, inexact);

		EXPECT_EQ(tree->nr_calls, TOTAL(run, "calls", named, seq));
		expect_rows(tree, ROWS(run, named, seq), allowed);
		EXPECT_LE(llabs(scoped - TOTAL(run, "calls", textf("tally=%sscoped", prefix), seq)),
			  allowed);
		EXPECT_LT(inexact, tree->nr_calls / 4);
	}
	if (is_in_guest()) {
		child_resume(child);
		stop_nfs_server();
	}
}
