// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Task filters and task keys. Each part of a workload makes a different power of
 * two of calls, so that a sum says which parts are in it.
 */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "counting.h"

enum {
	LEADER = 1,
	THREAD = 2,
	NEW_THREAD = 4,
	CHILD = 8,
	NEW_CHILD = 16,
	ORPHAN = 32,
	UNRELATED = 64
};

static struct process_tree_member {
	int go[2], done[2];
	_Atomic pid_t thread;
	pid_t child;
} *family;

static void *call_getppid_on_request(void *times)
{
	if ((long)times == THREAD) {
		prctl(PR_SET_NAME, "worker");
		family->thread = gettid();
	}
	read_one_byte(family->go);
	repeat_getppid((long)times);
	OK(write(family->done[1], "x", 1));
	return NULL;
}

static pid_t fork_caller(long times)
{
	pid_t child = OK(fork());

	if (!child) {
		prctl(PR_SET_NAME, "child");
		call_getppid_on_request((void *)times);
		_exit(0);
	}
	return child;
}

/* Before the pause it makes what exists when systally starts, and after it what is new. */
static void run_process_tree(void *unused)
{
	pthread_t thread;
	pid_t parent;

	prctl(PR_SET_NAME, "leader");
	family->child = fork_caller(CHILD);
	ASSERT_EQ(0, pthread_create(&thread, NULL, call_getppid_on_request, (void *)THREAD));
	while (!family->thread)
		usleep(1000);
	child_pause();

	repeat_getppid(LEADER);
	ASSERT_EQ(0, pthread_create(&thread, NULL, call_getppid_on_request, (void *)NEW_THREAD));
	fork_caller(NEW_CHILD);
	parent = OK(fork());
	if (!parent)
		_exit(!fork_caller(ORPHAN));
	OK(waitpid(parent, NULL, 0));
	OK(write(family->go[1], "12345", 5));
	for (int i = 0; i < 5; i++)
		read_one_byte(family->done);
}

TEST(pid_and_tid_select_descendants_a_process_or_a_thread)
{
	family = allocate_shared_memory(sizeof(*family));
	OK(pipe(family->go));
	OK(pipe(family->done));

	pid_t leader = child_start(run_process_tree, NULL);
	pid_t unrelated = child_start(call_getppid, (void *)UNRELATED);

	child_resume(leader);
	write_text("conf",
		   textf("tally family = getppid { pid = %1$d; by = pid,tid,comm,thread,parent }\n"
			 "tally alone = getppid { pid = %1$d; no-children; by = none }\n"
			 "tally list = getppid { pid = %2$d,%3$d }\n"
			 "tally thread = getppid { tid = %4$d }\n"
			 "tally threads = getppid { tid = %1$d,%4$d }\n"
			 "tally both = getppid { pid = %1$d; tid = %3$d,%4$d }\n",
			 leader, family->child, unrelated, family->thread));

	struct run *run = count_start("-c conf");

	child_resume(unrelated);
	child_resume(leader);
	ASSERT_EQ(0, run_wait(run));

	EXPECT_EQ(UNRELATED - 1, TOTAL(run, "calls", "tally=family"));
	EXPECT_EQ(LEADER + THREAD + NEW_THREAD, get_json_number(ROW(run, "tally=alone"), "calls"));
	EXPECT_EQ(CHILD + UNRELATED, TOTAL(run, "calls", "tally=list"));
	EXPECT_EQ(THREAD, TOTAL(run, "calls", "tally=thread"));
	EXPECT_EQ(LEADER + THREAD, TOTAL(run, "calls", "tally=threads"));
	EXPECT_EQ(THREAD, TOTAL(run, "calls", "tally=both"));

	EXPECT_EQ(LEADER + THREAD + NEW_THREAD,
		  CALLS(run, "tally=family", textf("pid=%d", leader), "comm=leader"));
	EXPECT_EQ(THREAD,
		  CALLS(run, "tally=family", textf("tid=%d", family->thread), "thread=worker"));
	EXPECT_EQ(CHILD + NEW_CHILD + ORPHAN, CALLS(run, "tally=family", "comm=child"));
	EXPECT_EQ(CHILD + NEW_CHILD, CALLS(run, "tally=family", "parent=leader"));
}

enum {
	INITIAL = 1,
	RENAMED = 2,
	IN_GROUP = 4,
	IN_SUBGROUP = 8,
	IN_SIBLING = 16,
	AS_NOBODY = 32,
	RENAMED_BACK = 64
};

#define NOBODY 65534

static void change_identity(void *cgroups)
{
	const struct test_cgroup *groups = cgroups;

	prctl(PR_SET_NAME, "first");
	repeat_getppid(INITIAL);
	prctl(PR_SET_NAME, "a_name_of_more_than_15_bytes");
	repeat_getppid(RENAMED);
	for (int i = 0; i < 3; i++) {
		enter_cgroup(groups[i], 0);
		repeat_getppid(IN_GROUP << i);
	}
	OK(setuid(NOBODY));
	repeat_getppid(AS_NOBODY);
	prctl(PR_SET_NAME, "first");
	repeat_getppid(RENAMED_BACK);
}

FIXTURE(identity)
{
	struct test_cgroup groups[3];
};

FIXTURE_VARIANT(identity)
{
	const char *setting;
};

FIXTURE_VARIANT_ADD(identity, timed){ "" };
FIXTURE_VARIANT_ADD(identity, untimed, .where = HOST_ONLY){ "count-only" };

FIXTURE_SETUP(identity)
{
	self->groups[0] = create_cgroup("web");
	self->groups[1] = create_cgroup("web/a b");
	self->groups[2] = create_cgroup("webmail");
}

TEST_F(identity, comm_uid_and_cgroup_follow_a_process_as_it_changes)
{
	write_text("conf",
		   textf("probe call = getppid { %4$s }\n"
			 "tally keys = call { by = uid,comm,cgroup }\n"
			 "tally comm = call { comm = first,unused }\n"
			 "tally prefix = call { comm = firs }\n"
			 "tally long = call { comm = a_name_of_more_than_15_bytes }\n"
			 "tally root = call { uid = 0 }\n"
			 "tally nobody = call { uid = nobody,1234 }\n"
			 "tally group = call { cgroup = %1$s }\n"
			 "tally directory = call { cgroup = %2$s }\n"
			 "tally all = call { cgroup = %1$s,%3$s; uid = nobody; comm = first }\n",
			 self->groups[0].path, self->groups[0].directory, self->groups[2].path,
			 variant->setting));

	struct run *run = count_function(change_identity, self->groups, "-c conf");

	EXPECT_EQ(INITIAL + RENAMED_BACK, TOTAL(run, "calls", "tally=comm"));
	EXPECT_EQ(0, TOTAL(run, "calls", "tally=prefix"));
	EXPECT_EQ(RENAMED_BACK - RENAMED, TOTAL(run, "calls", "tally=long"));
	EXPECT_EQ(AS_NOBODY - 1, TOTAL(run, "calls", "tally=root"));
	EXPECT_EQ(AS_NOBODY + RENAMED_BACK, TOTAL(run, "calls", "tally=nobody"));
	EXPECT_EQ(IN_GROUP + IN_SUBGROUP, TOTAL(run, "calls", "tally=group"));
	EXPECT_EQ(IN_GROUP + IN_SUBGROUP, TOTAL(run, "calls", "tally=directory"));
	EXPECT_EQ(RENAMED_BACK, TOTAL(run, "calls", "tally=all"));

	EXPECT_EQ(AS_NOBODY, CALLS(run, "tally=keys", "uid=65534", "comm=a_name_of_more_"));
	EXPECT_EQ(IN_SUBGROUP, CALLS(run, "tally=keys", textf("cgroup=%s", self->groups[1].path)));
	/* The shorter name is written over the longer, and must still make one row. */
	EXPECT_EQ(2, NR_ROWS(run, "tally=keys", "comm=first"));
}

TEST(comm_counts_a_program_from_its_execve, .where = HOST_ONLY)
{
	struct run *run = count_command(
		"--comm calls -e getppid,syscall.execve -- sh -c 'calls getppids 5; calls32 getppids 7'");

	EXPECT_EQ(5, SUM(run, "timed", "syscall=getppid"));
	EXPECT_EQ(1, SUM(run, "timed", "syscall=execve"));
	EXPECT_EQ(6, TOTAL(run, "calls"));
}

static void fail_with_three_errnos(void *unused)
{
	OK(chdir("."));
	for (int i = 0; i < 2; i++)
		EXPECT_EQ(-1, chdir("missing"));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(-1, chdir("conf"));
	for (int i = 0; i < 8; i++)
		EXPECT_EQ(-1, fchdir(-1));
}

TEST(outcomes_are_selected_by_errno_or_by_suffix)
{
	write_text("conf", "tally keys = chdir, fchdir { by = errno }\n"
			   "tally one = syscall.* { errno = ENOENT }\n"
			   "tally two = syscall.* { errno = enotdir,EBADF }\n"
			   "tally ok = chdir.ok\n"
			   "tally mixed = chdir.error, fchdir.ok\n"
			   "tally except = syscall.*, !chdir\n");

	struct run *run = count_function(fail_with_three_errnos, NULL, "-c conf");

	EXPECT_EQ(1, CALLS(run, "tally=keys", "errno=null"));
	EXPECT_EQ(4, SUM(run, "errors", "tally=keys", "errno=ENOTDIR"));
	EXPECT_EQ(2, TOTAL(run, "calls", "tally=one"));
	EXPECT_EQ(4 + 8, TOTAL(run, "calls", "tally=two"));
	EXPECT_EQ(1, TOTAL(run, "calls", "tally=ok"));
	EXPECT_EQ(2 + 4, TOTAL(run, "calls", "tally=mixed"));
	EXPECT_EQ(8 + 1 /* exit_group */, TOTAL(run, "calls", "tally=except"));
}

TEST(the_whole_machine_is_counted_except_systally)
{
	pid_t child = child_start(call_getppid, (void *)100);
	struct run *run = count_start("-b pid 50ms");

	child_resume(child);
	run_wait_for_summaries(run, 3);
	count_stop(run);
	EXPECT_EQ(100 + 1 /* exit_group */, CALLS(run, textf("pid=%d", child)));
	EXPECT_EQ(0, CALLS(run, textf("pid=%d", run->pid)));
}

#define NEW_PIDS "unshare --pid --fork "

FIXTURE(namespace)
{
	const char *systally;
};

FIXTURE_VARIANT(namespace)
{
	const char *around_systally, *around_target;
};

FIXTURE_VARIANT_ADD(namespace, shared, .where = HOST_ONLY){ NEW_PIDS "--mount-proc", "" };
FIXTURE_VARIANT_ADD(namespace, target_below, .where = HOST_ONLY){ "", NEW_PIDS };
FIXTURE_VARIANT_ADD(namespace, nested){ NEW_PIDS NEW_PIDS "--mount-proc", NEW_PIDS };

FIXTURE_SETUP(namespace)
{
	self->systally =
		textf("%s $SYSTALLY $JSON -e getppid -b pid,tid", variant->around_systally);
}

TEST_F(namespace, pids_are_those_that_ps_shows_beside_systally)
{
	struct run *run =
		run_shell("%s -- %s calls own_pid 10", self->systally, variant->around_target);

	EXPECT_EQ(10, CALLS(run, textf("pid=%s", run->out), textf("tid=%s", run->out)));
	EXPECT_EQ(10, TOTAL(run, "calls"));
}

TEST(pid_names_a_process_in_the_same_namespace, .where = HOST_ONLY)
{
	pid_t outsider = child_start(call_getppid, (void *)100);

	OK(mkfifo("go", 0600));
	write_text("script", "{ read -r line < go; exec calls getppids 10; } &\n"
			     "echo $!\n"
			     "$SYSTALLY $JSON -e getppid -b pid -p $!\n");

	struct run *run = start_shell(NEW_PIDS "--mount-proc sh script");

	run_wait_for_text(run, "counting");
	child_resume(outsider);
	write_text("go", "\n");
	ASSERT_EQ(0, run_wait(run));
	EXPECT_STREQ("2\n", run->out);
	EXPECT_EQ(10, CALLS(run, "pid=2"));
	EXPECT_EQ(10, TOTAL(run, "calls"));
}
