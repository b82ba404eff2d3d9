// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Stacks, end to end. Most programs run twice: first while the reader is stopped, so that
 * their stacks are deferred and they are gone before it knows of them, and then with their tables
 * loaded. The answers must be the same.
 */
#include <dirent.h>
#include <sys/fanotify.h>
#include <sys/mount.h>

#include "stacks/support.h"

/* On arm64 it has no rules for a signal frame, and sees a thread moved back to repeat its call. */
#ifdef __aarch64__
#define UNSUPPORTED_BY_EU_STACK "signalled|other_stack"
#define SYSCALL_RESTART_OFFSET	4ULL
#else
#define UNSUPPORTED_BY_EU_STACK "^$"
#define SYSCALL_RESTART_OFFSET	0ULL
#endif

/* "MODULE+OFFSET" for each frame, a line each. */
static const char *format_row_frames(struct json_object *row)
{
	const char *text = "";

	for_each_json(frame, get_json_member(row, "key.stack.frames"))
		text = textf("%s%s+%llx\n", text, basename(get_json_text(frame, "module")),
			     get_json_number(frame, "offset"));
	return text;
}

/* The same from eu-stack, which prints "#0 ADDRESS - MODULE" and then "[BUILD ID]@BASE+...". */
static const char *parse_eu_stack_frames(const char *listing, pid_t tid, bool relocated)
{
	const char *at = strstr(listing, textf("TID %d:\n", tid)), *text = "";
	char address[32], module[256], base[32];
	int size;

	ASSERT_TRUE(at);
	for (at = strchr(at, '\n'); sscanf(at, " #%*d %31s - %255s %*[^@]@%31[^+]%*s%n", address,
					   module, base, &size) == 3;
	     at += size)
		text = textf("%s%s+%llx\n", text, basename(module),
			     strtoull(address, NULL, 0) + (*text == 0) * SYSCALL_RESTART_OFFSET -
				     (relocated ? strtoull(base, NULL, 0) : 0));
	return text;
}

struct thread_stack {
	const char *program, *thread, *frames;
};

/* Runs @program, and runs eu-stack on each of its threads. Returns how many there were. */
static size_t read_thread_stacks(struct thread_stack *stacks, const char *program,
				 const char *plugin)
{
	struct run *holder = start_shell("exec sleep 1000 >%s.in", program);
	struct run *run = start_shell("exec " PROGRAMS "/%s %s <%s.in", program, plugin, program);
	pid_t tids[16];
	size_t count = 0;
	const char *listing;
	DIR *tasks;

	run_wait_for_text(run, "started");
	tasks = opendir(textf("/proc/%d/task", run->pid));
	ASSERT_TRUE(tasks);
	for (struct dirent *task; (task = readdir(tasks));)
		if ((tids[count] = (pid_t)strtol(task->d_name, NULL, 10)))
			wait_for_syscall(tids[count++], SYS_readv);
	closedir(tasks);

	listing = try_shell("env -u DEBUGINFOD_URLS eu-stack -q -m -b -p %d", run->pid)->out;
	for (size_t i = 0; i < count; i++)
		stacks[i] = (struct thread_stack){
			program, strtok(read_text(textf("/proc/%d/comm", tids[i])), "\n"),
			parse_eu_stack_frames(listing, tids[i], *plugin)
		};
	run_kill(holder, SIGKILL);
	ASSERT_EQ(0, run_wait(run));
	return count;
}

TEST(frames_equal_those_of_eu_stack)
{
	struct run *reader = count_start("-e syscall.readv -b comm,thread,stack -p %d", getpid());
	struct thread_stack stacks[32];
	size_t count;

	run_with_reader_stopped(reader, "sh -c '" PROGRAMS "/blocked " PROGRAMS
					"/first.so; " PROGRAMS "/blocked_static'");
	run_shell("mkfifo blocked.in blocked_static.in");
	count = read_thread_stacks(stacks, "blocked", PROGRAMS "/first.so");
	count += read_thread_stacks(stacks + count, "blocked_static", "");
	count_stop(reader);

	ASSERT_EQ(7 + 6, count);
	for (size_t i = 0; i < 2 * count; i++) {
		const struct thread_stack *thread = &stacks[i / 2];
		struct json_object *row =
			ROW(reader, textf("seq=%zu", 1 + i % 2), textf("comm=%s", thread->program),
			    textf("thread=%s", thread->thread));

		if (!text_matches(thread->thread, UNSUPPORTED_BY_EU_STACK))
			EXPECT_STREQ(thread->frames, format_row_frames(row));
		if (strcmp(thread->thread, thread->program) != 0)
			EXPECT_CONTAINS(format_stack_outline(row),
					textf("<%s<start<", thread->thread));
		EXPECT_MATCHES(format_stack_outline(row),
			       "^complete:[_a-z]*readv<block<.*(main|start)<");
	}
}

static void expect_edge_case_stacks(struct run *reader, int seq, long long steps)
{
	const char *interval = textf("seq=%d", seq);
	struct json_object *marks = ROWS(reader, interval, "syscall=getppid");

	expect_stack_calls(marks, 1, "^truncated:getppid<mark(<recurse){125}$");
	EXPECT_EQ(1, HEALTH(reader, "truncated", interval));
	expect_stack_calls(marks, 1, "^unsupported rule:getppid<mark<odd_register$");
	expect_stack_calls(marks, 1, "^unreadable memory:getppid<mark<off_the_stack$");
	expect_stack_calls(marks, 1, "^invalid frame:getppid<mark<smashed$");
	expect_stack_calls(marks, 1, "^complete:getppid<mark<\\?<generated" TO_START);
	expect_stack_calls(marks, 1, "^complete:getppid<mark<space::mangle\\(int\\)" TO_START);
	expect_stack_calls(marks, 2000, "^complete:getppid<mark<contended" TO_START);

	expect_stack_calls(ROWS(reader, interval, "syscall=clock_gettime", "stack~vdso"), 1,
			   "^complete:[^<]+<clock_gettime<in_vdso" TO_START);
	expect_stack_calls(ROWS(reader, interval, "syscall~clone|fork"), 2,
			   "^complete:.*<(spawning|contended)" TO_START);
	expect_stack_calls(ROWS(reader, interval, "syscall=execve"), 1,
			   "^complete:execve<execl<spawning" TO_START);
	expect_stack_calls(ROWS(reader, interval, "syscall=exit_group"), 2,
			   "^complete:_[eE]xit<.*<exit(<[^<]+){2}<_start$");

	expect_stack_calls(ROWS(reader, interval, "syscall=getpgid"), steps + 1,
			   "^complete:getpgid<on_step<(.*<)?stepped" TO_START);
	expect_stack_calls(ROWS(reader, interval, "syscall=rt_sigreturn"), steps,
			   "^complete:.*<stepped" TO_START);
#ifdef __x86_64__
	EXPECT_GE(count_stack_calls(ROWS(reader, interval, "syscall=getpgid"), "<\\.plt<stepped"),
		  3);
	EXPECT_GT(CALLS(reader, interval, "stack~vdso", "syscall=getpgid"), 3);
#endif
}

/* One after another, the libraries are mapped at the same address. */
static void expect_library_stacks(struct json_object *marks)
{
	const char *outer_frames = "<enter<through_library" TO_START;

	expect_stack_calls(marks, 2, textf("^complete:getppid<mark<in_first%s", outer_frames));
	expect_stack_calls(marks, 1, textf("^complete:getppid<mark<in_second%s", outer_frames));
	expect_stack_calls(marks, 1,
			   textf("^complete:getppid<mark<in_debug_frame%s", outer_frames));
	expect_stack_calls(marks, 1, "^no unwind information:getppid<mark<in_bare$");
	expect_stack_calls(marks, 1, ":frameless<its_caller<enter<through_library");
#ifdef __x86_64__
	expect_stack_calls(marks, 1, textf("^complete:getppid<mark<in_framed%s", outer_frames));
#else
	expect_stack_calls(marks, 1,
			   "^unsupported rule:getppid<mark<in_framed<enter<through_library$");
#endif
}

TEST(each_stack_ends_for_its_stated_reason)
{
	const char *libraries =
		"env -C " PROGRAMS " ./edge_cases ./first.so ./second.so ./framed.so "
		"./bare.so ./debug_frame.so ./stripped.so ./go.so";
	struct run *reader = count_start(
		"-e getppid,getpgid,clock_gettime,process,rt_sigreturn -b syscall,stack "
		"--comm edge_cases,exe,deep_calls32 -p %d",
		getpid());
	struct run *deferred = run_with_reader_stopped(reader, PROGRAMS "/edge_cases");
	struct run *live = run_with_reader_stopped(reader, PROGRAMS "/edge_cases");

	run_with_reader_stopped(reader, libraries);
	run_with_reader_stopped(reader, libraries);
	run_shell("deep_calls32 1");
	count_stop(reader);

	expect_edge_case_stacks(reader, 1, strtol(deferred->out, NULL, 10));
	expect_edge_case_stacks(reader, 2, strtol(live->out, NULL, 10));
	expect_library_stacks(ROWS(reader, "seq=3", "syscall=getppid"));
	expect_library_stacks(ROWS(reader, "seq=4", "syscall=getppid"));
	expect_stack_calls(ROWS(reader, "seq=5", "syscall=getppid"), 7, "^unsupported rule:[^<]+$");
}

/* Overwrites the call-frame information, which the dynamic linker never reads. */
static void corrupt_cfi(const char *path)
{
	size_t size = 1 << 20;
	char *bytes = malloc(size), *cie;
	int fd = OK(open(path, O_RDWR));

	size = OK(read(fd, bytes, size));
	cie = memmem(bytes, size, "\1zR", 4);
	ASSERT_TRUE(cie);
	OK(pwrite(fd, memset(cie, 0xff, 32), 32, cie - bytes));
	close(fd);
	free(bytes);
}

TEST(modules_are_found_wherever_they_are)
{
	struct run *reader = count_start("-e getppid -b stack --comm edge_cases -p %d", getpid());
	const char *complete = "^complete:getppid<mark<in_first<enter<through_library" TO_START;
	const char *overlay = mount_filesystem("overlay", "overlay");
	struct run *holder, *held;

	/* Each copy is a module of its own. */
	run_shell("mkdir private; mkfifo in; for to in overlay/a deleted gone corrupt; do "
		  "cp " PROGRAMS "/first.so $to.so; done");
	corrupt_cfi("corrupt.so");
	run_with_reader_stopped(reader, "sh -c '" PROGRAMS
					"/edge_cases overlay/a.so ./gone.so ./corrupt.so; "
					"rm gone.so'");
	EXPECT_EQ(0, umount(overlay));

	/* This one lives on in a namespace of its own, with its program deleted. */
	OK(kill(reader->pid, SIGSTOP));
	holder = start_shell("exec sleep 1000 >in");
	held = start_shell("exec unshare -m sh -c 'mount -t tmpfs none private; cp " PROGRAMS
			   "/edge_cases " PROGRAMS "/first.so private; "
			   "LD_PRELOAD=./deleted.so exec private/edge_cases private/first.so "
			   "./deleted.so -' <in");
	run_wait_for_text(held, "waiting");
	run_shell("rm deleted.so /proc/%d/cwd/private/edge_cases", held->pid);
	OK(kill(reader->pid, SIGCONT));
	count_stop(reader);
	run_kill(holder, SIGKILL);

	expect_stack_calls(ROWS(reader, "stack~scratch.?/overlay.?/a.so"), 1, complete);
	expect_stack_calls(ROWS(reader, "stack~/gone.so"), 1,
			   "^module not known yet:getppid<mark<\\?$");
	expect_stack_calls(ROWS(reader, "stack~/corrupt.so"), 1,
			   "^no unwind information:getppid<mark<in_first$");
	expect_stack_calls(ROWS(reader, "stack~private.?/first.so"), 1, complete);
	expect_stack_calls(ROWS(reader, "stack~/deleted.so"), 1, complete);
}

/* The two builds have one size and one mtime, and take turns in one inode. */
TEST(a_rewritten_file_is_another_module)
{
	struct run *reader = count_start("-e getppid -b stack --comm edge_cases -p %d", getpid());

	run_shell("cp " PROGRAMS "/first.so " PROGRAMS "/second.so .; truncate -s 1M *.so; "
		  "touch -r first.so second.so");
	for (int i = 0; i < 2; i++) {
		run_shell("cp -p %s.so same.so; " PROGRAMS "/edge_cases ./same.so </dev/null",
			  i ? "second" : "first");
		count_flush(reader);
	}
	count_stop(reader);
	expect_stack_calls(ROWS(reader, "seq=1"), 1, "^complete:getppid<mark<in_first<enter<");
	expect_stack_calls(ROWS(reader, "seq=2"), 1, "^complete:getppid<mark<in_second<enter<");
}

/* A permission event that nobody answers makes every open of the file hang. */
TEST(a_hung_module_does_not_block_the_summaries, .where = HOST_ONLY)
{
	int watcher = OK(fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC, O_RDONLY));
	struct run *reader;

	/* The leak check stops every thread at exit, and would wait for the hung one. */
	OK(setenv("ASAN_OPTIONS", "detect_leaks=0", true));
	reader = count_start("-e getppid -b stack --comm edge_cases -p %d 9", getpid());
	OK(kill(reader->pid, SIGSTOP));
	run_shell("cp " PROGRAMS "/first.so hung.so; " PROGRAMS "/edge_cases ./hung.so");
	OK(fanotify_mark(watcher, FAN_MARK_ADD, FAN_OPEN_PERM, AT_FDCWD, "hung.so"));
	OK(kill(reader->pid, SIGCONT));
	count_stop(reader);
	expect_stack_calls(ROWS(reader, "stack~hung.so"), 1,
			   "^module not known yet:getppid<mark<\\?$");
}

TEST(debian_programs_have_complete_stacks, .where = HOST_ONLY)
{
	static const char *const programs[] = { "git", "find", "python3" };
	struct run *run;

	write_text("script", "export PATH=/usr/bin\n"
			     "git init -q && cp -r $SOURCE/user . && git add . &&\n"
			     "git -c user.name=a -c user.email=a@b commit -qm a && git gc -q &&\n"
			     "find /usr/include -size +9M && python3 -c 'import asyncio, json'\n");
	run = count_command("-b comm,stack -- sh script");
	for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++) {
		const char *program = textf("comm=%s", programs[i]);

		EXPECT_GT(CALLS(run, program), 300);
		EXPECT_GE(100 * CALLS(run, program, "stack~\"complete\""),
			  99 * CALLS(run, program));
	}
}

TEST(folded_lines_are_weighted_by_the_sort_column, .where = HOST_ONLY)
{
	run_shell("cp " PROGRAMS "/edge_cases 'a;b'; head -c 1234 /dev/zero >in");
	run_shell("$SYSTALLY -e syscall.read -b comm,stack -f folded --sort bytes_read -o bytes -- "
		  "'./a;b' - <in");
	EXPECT_MATCHES(read_text("bytes"), "^a\\\\x3bb;_start;[^ ]*;main;[^ ]*;read 1234$");

	run_shell("$SYSTALLY -e getppid -b stack -f folded --top 7 -o calls -- './a;b' </dev/null");
	EXPECT_MATCHES(read_text("calls"), "^_start;[^ ]*;main;contended;mark;getppid 2000$");
	EXPECT_MATCHES(read_text("calls"), "^\\[invalid frame\\];smashed;mark;getppid 1$");
}

TEST(nothing_is_loaded_without_a_stack_key, .where = HOST_ONLY)
{
	const char *list = "cat /proc/%d/fdinfo/* | grep _type";
	const char *tables = "^map_type:.13$", *helpers = "^prog_type:.17$";
	const char *without = run_shell(list, count_start("-p %d", getpid())->pid)->out;
	const char *with = run_shell(list, count_start("-b stack -p %d", getpid())->pid)->out;

	EXPECT_TRUE(text_matches(with, tables) && text_matches(with, helpers));
	EXPECT_FALSE(text_matches(without, tables) || text_matches(without, helpers));
}

TEST(kernel_stacks_show_what_caused_the_io)
{
	const char *device = create_loop_device(1 << 20);
	struct run *run = count_command("-e block.write -b kstack --device %s -- dd if=/dev/zero "
					"of=%s bs=4096 count=20 oflag=direct",
					device, device);

	expect_stack_calls(ROWS(run, "tally=default"), 20,
			   "^complete:[^<]*submit_bio[^<]*<.*<blkdev_write_iter<.*sys_write<");
	for_each_json(row, ROWS(run, "tally=default")) {
		for_each_json(frame, get_json_member(row, "key.kstack.frames")) {
			EXPECT_STREQ("kernel", get_json_text(frame, "module"));
			EXPECT_TRUE(get_json_number(frame, "offset") > 0 &&
				    get_json_number(frame, "offset") < 1 << 16);
		}
	}
}
