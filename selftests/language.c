// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The config language, rule by rule. tallies.c follows the rules that change a count to the end. */
#include "base/text.h"
#include "language/plans.h"

#define BY_SYSCALL(points) "default: " points " | syscall"
#define RENAMES(suffix)	   "rename" suffix " renameat" suffix " renameat2" suffix

TEST(a_bare_name_is_an_alias_before_a_syscall, .where = NO_BPF)
{
	EXPECT_PLANS({ NULL, "-e rename", BY_SYSCALL(RENAMES("")) },
		     { NULL, "-e SysCall.Rename", BY_SYSCALL("rename") },
		     { NULL, "-e arm_fadvise64_64", BY_SYSCALL("arm_fadvise64_64") },
		     { "probe getpid = syscall.gettid", "-e getpid", BY_SYSCALL("gettid") },
		     { "probe renameat = getpid", "-e rename", BY_SYSCALL(RENAMES("")) },
		     { "probe Team.io = later; probe later = getpid", "-e team.IO",
		       BY_SYSCALL("getpid") },
		     { NULL, "-e syscall.", "error: unknown probe 'syscall.'" });
}

TEST(suffixes_narrow_through_aliases, .where = NO_BPF)
{
	const char *config = "probe a = getpid, gettid.ok; probe b = a; probe b.ok = kill";

	EXPECT_PLANS({ NULL, "-e rename.error", BY_SYSCALL(RENAMES(".error")) },
		     { NULL, "-e rename.return", BY_SYSCALL(RENAMES("")) },
		     { NULL, "-e kill.ok,kill.error", BY_SYSCALL("kill.ok+error") },
		     { config, "-e b.error", BY_SYSCALL("getpid.error") },
		     { config, "-e b.return", BY_SYSCALL("getpid gettid.ok") },
		     { config, "-e b.ok", BY_SYSCALL("kill") },
		     { NULL, "-e kill.ok.error", "error: no point is left" });
}

TEST(wildcards, .where = NO_BPF)
{
	const char *config = "probe my.a = getpid; probe my.b.c = gettid; probe my.error = kill";

	EXPECT_PLANS(
		{ NULL, "-e 'syscall.*kill'", BY_SYSCALL("kill tgkill tkill") },
		{ NULL, "-e 'f*datas*c*'", BY_SYSCALL("fdatasync") },
		{ NULL, "-e '*'", BY_SYSCALL("many syscall") },
		{ config, "-e 'my.*'", BY_SYSCALL("getpid kill") },
		{ config, "-e 'my.**'", BY_SYSCALL("getpid gettid kill") },
		{ config, "-e '**.c'", BY_SYSCALL("gettid") },
		{ config, "-e 'my*'", "error: unknown probe 'my*'" },
		{ "probe my.a = kill; probe my.all = my.*", "-e my.all", BY_SYSCALL("kill") },
		/* Suffixes are tried only when there is no ordinary match. */
		{ NULL, "-e 'kill.e*'", BY_SYSCALL("kill.error") },
		{ NULL, "-e 'kill.*'", BY_SYSCALL("kill") },
		{ NULL, "-e 't*kill.ok'", BY_SYSCALL("tgkill.ok tkill.ok") },
		{ config, "-e 'my.*.error'", BY_SYSCALL("getpid.error kill.error") },
		{ "probe a = getpid; probe a.extra = kill", "-e 'a.e*'", BY_SYSCALL("kill") },
		{ "probe a = getpid; probe a.error = kill", "-e '*.error'", BY_SYSCALL("kill") });
}

TEST(only_a_wildcard_reaches_unnamed_numbers, .where = NO_BPF)
{
	EXPECT_TRUE(parse_test_plan("")->tallies[0].outcomes[POINT_OTHER_SYSCALL]);
	EXPECT_TRUE(parse_test_plan("-e 'syscall.*'")->tallies[0].outcomes[POINT_OTHER_SYSCALL]);
	EXPECT_TRUE(parse_test_plan("-e '!read'")->tallies[0].outcomes[POINT_OTHER_SYSCALL]);
	EXPECT_TRUE(parse_test_plan("-e syscall.error")->tallies[0].outcomes[POINT_OTHER_SYSCALL]);
	EXPECT_TRUE(parse_test_plan("-e io_uring")->tallies[0].outcomes[POINT_OTHER_URING]);
	EXPECT_FALSE(parse_test_plan("-e 'syscall.*e*'")->tallies[0].outcomes[POINT_OTHER_SYSCALL]);
}

TEST(braces_and_optional_names, .where = NO_BPF)
{
	EXPECT_PLANS({ NULL, "-e '{,t{,g}}kill,get{p, t}id'",
		       BY_SYSCALL("getpid gettid kill tgkill tkill") },
		     { "tally t = {,t}kill,\n{get,set}sid {}", "",
		       "t: getsid kill setsid tkill | syscall" },
		     { NULL, "-e '{kill,kilt}'", "error: unknown probe 'kilt'" },
		     { NULL, "-e '{kill,kilt}?,zz*?'", BY_SYSCALL("kill") },
		     { NULL, "-e 'kilt?'", "default: | syscall" },
		     { NULL, "-e '{kill'", "error: a '{' is not closed" },
		     { NULL, "-e 'kill}'", "error: stray '}'" });
}

TEST(removal, .where = NO_BPF)
{
	EXPECT_PLANS({ NULL, "-e 'rename,!renameat*'", BY_SYSCALL("rename") },
		     { NULL, "-e '!renameat*' -e rename", BY_SYSCALL("rename") },
		     { NULL, "-e 'rename,!renameat*,renameat'", BY_SYSCALL("rename renameat") },
		     { NULL, "-e 'kill,!kill.ok'", BY_SYSCALL("kill.error+interrupted") },
		     { NULL, "-e '!block.{read,write}'",
		       "default: block.discard block.flush | device op" },
		     { "probe a += tkill { hist }", "-e 'kill,tkill,!a'", BY_SYSCALL("kill") },
		     { NULL, "-e 'kill,!kill'", "error: no point is left" },
		     { NULL, "-e kill,block", "error: this has syscall and block points" });
}

TEST(settings_apply_as_prologues_then_own_then_epilogues, .where = NO_BPF)
{
#define ALIASES                                           \
	"probe pro = kill { by = comm; top = 1; hist }\n" \
	"probe epi += fsync { by = uid; path = /gold }\n"

	EXPECT_PLANS(
		{ ALIASES, "-e getpid", BY_SYSCALL("getpid") },
		{ ALIASES, "-e pro,getpid", "default: getpid kill | comm hist top=1" },
		{ ALIASES, "-e pro -b pid", "default: kill | pid hist top=1" },
		{ ALIASES, "-e epi -b UID", "default: fsync | uid path=/gold" },
		{ ALIASES, "-e epi -b pid", "error: --by: the epilogue of alias 'epi' (c:2:27)" },
		{ ALIASES "tally t = pro { top = 2; hist = no }", "", "t: kill | comm top=2" },
		{ ALIASES "tally t = epi { by = pid; path = /x }", "",
		  "t: fsync | uid path=/gold" },
		{ ALIASES "probe a = pro { by = fd }", "-e a", "default: kill | fd hist top=1" },
		{ ALIASES "probe a += pro { by = fd }; tally t = a { by = pid }", "",
		  "t: kill | fd hist top=1" },
		{ ALIASES "probe a += epi { by = fd }", "-e a", "default: fsync | uid path=/gold" },
		{ "tally t = fsync { by = pid; path = /a, /b; by = uid; path = /c }", "",
		  "t: fsync | pid uid path=/a path=/b path=/c" },
		{ "tally t = kill { top = 1; top = 2 }", "",
		  "error: c:1:33: top: '2' contradicts '1'" });
}

TEST(aliases_side_by_side_must_agree, .where = NO_BPF)
{
	const char *config = "probe a = kill { by = comm }\nprobe b = tkill { by = uid }\n"
			     "probe c = tkill { by = COMM }\nprobe d += kill { by = pid }\n"
			     "probe ab = a, b; probe settled = ab { by = fd }\n"
			     "probe e += kill { by = comm }";

	EXPECT_PLANS({ config, "-e a,c", "default: kill tkill | comm" },
		     { config, "-e a,b",
		       "error: aliases 'a' (c:1:23) and 'b' (c:2:24) disagree on 'by'" },
		     { config, "-e ab", "error: aliases 'a' (c:1:23) and 'b' (c:2:24)" },
		     { config, "-e a,b -b fd", "default: kill tkill | fd" },
		     { config, "-e settled", "default: kill tkill | fd" },
		     { config, "-e a,e -b pid", "error: the epilogue of alias 'e'" },
		     { config, "-e a,d,b -b pid", "error: and 'd' (c:4:24) disagree" },
		     { config, "-e a,d -b pid", "error: aliases 'a' (c:1:23) and 'd' (c:4:24)" });
}

TEST(the_command_line_and_the_file, .where = NO_BPF)
{
	const char *two = "tally a = kill { top = 1 }; tally b = block.read";
	const char *run = "interval = 1m; align; format = json; output = 'a b'; tally t = kill";

	EXPECT_PLANS(
		{ two, "", "a: kill | syscall top=1; b: block.read | device op" },
		{ two, "-e getpid", BY_SYSCALL("getpid") },
		{ two, "--top 3", "a: kill | syscall top=3; b: block.read | device op top=3" },
		{ two, "-f prom", "format=prom; a: kill | syscall; b: block.read | device op" },
		{ two, "-b comm", "error: --by: reaches no tally" },
		{ two, "--path /", "error: --path: reaches no tally" },
		{ "probe unused = kill", "-b comm", "default: many syscall | comm" },
		{ "probe e += kill { top = 1 }; tally t = e", "--top 2",
		  "error: epilogue of alias 'e'" },
		{ run, "", "interval=60000000000 align format=json output=a b; t: kill | syscall" },
		{ run, "-f csv -o - 1",
		  "interval=1000000000 align format=csv output=-; t: kill | syscall" });
}

static void do_nothing(void *unused)
{
}

TEST(task_filters_narrow_every_tally, .where = NO_BPF)
{
	const char *two = "tally a = kill { comm = x, y }; tally b = kill { uid = 7 }";
	const char *family = "tally t = kill { pid = %d }";
	pid_t child = child_start(do_nothing, NULL), sibling = child_start(do_nothing, NULL);
	const char *child_filter = textf("t: kill | syscall family=%d", child);

	EXPECT_PLANS(
		{ two, "--comm y,z",
		  "a: kill | syscall comm=y; b: kill | syscall uid=7 comm=y comm=z" },
		{ two, "--comm z", "a: | syscall comm=z; b: kill | syscall uid=7 comm=z" },
		{ "probe p = kill { uid = 7 }", "-e p --uid 8", BY_SYSCALL("kill") " uid=8" },
		{ "probe e += kill { uid = 7 }", "-e e --uid 7,8", BY_SYSCALL("kill") " uid=7" },
		{ "probe e += kill { uid = 7 }", "-e e --uid 8", "error: can count nothing" },
		{ textf(family, getpid()), textf("-p %d", child), child_filter },
		{ textf(family, child), textf("-p %d", getpid()), child_filter },
		{ textf(family, child), textf("-p %d", sibling), "error: can count nothing" },
		{ textf(family, child), textf("-p %d --no-children", child),
		  textf("%s pid=%d", child_filter, child) });
}

TEST(files_as_people_save_them, .where = NO_BPF)
{
#define EXPECTED "a: kill tkill | pid uid count-only; b: fsync | syscall path=/my é#; x"

	EXPECT_PLANS(
		{ "tally a = kill, tkill { by = pid, uid; count-only }\ntally b = fsync { path = \"/my é#; x\" }\n",
		  "", EXPECTED },
		{ "\xef\xbb\xbf# note\r\ntally\ta\t=\tkill,\r\n\ttkill,\r\n{\r\n\tby = pid, # why\r\n"
		  "\t\tuid,\r\n\tcount-only;\r\n};\r\ntally b = fsync {\r\npath = '/my é#; x'\r\n}",
		  "", EXPECTED },
		{ "tally a=kill,tkill{by=pid,uid,;count-only;};tally b=fsync,{path='/my é#; x',}",
		  "", EXPECTED },
		{ "TALLY a =\r  kill, tkill { By = pid, uid, count-only }\rtally b = fsync { path = '/my é#; x' } # end",
		  "", EXPECTED },
		{ "tally a = kill,\ntally b = tkill,", "",
		  "a: kill | syscall; b: tkill | syscall" },
		{ "tally a = kill { by = fd,\n uid = 0 }", "", "a: kill | fd uid=0" });
}

TEST(errors_give_line_and_column, .where = NO_BPF)
{
	EXPECT_PLANS(
		{ "\r\n\tprobe a = kill, stta", "",
		  "error: c:2:18: unknown probe 'stta'; the nearest is 'stat'" },
		{ "probe mine = kill\ntally t = mien", "",
		  "error: c:2:11: unknown probe 'mien'; the nearest is 'mine'" },
		{ "probe a = kill { path = 'é'; slwer = 1 }", "",
		  "error: c:1:30: unknown setting 'slwer'; the nearest is 'slower'" },
		{ "probe unused = kill { by = cmom }", "",
		  "error: c:1:28: by: unknown key 'cmom'" },
		{ "\xef\xbb\xbftaly t = kill", "",
		  "error: c:1:1: unknown word 'taly'; the nearest is 'tally'" },
		{ "probe a = b\nprobe b = a", "", "error: c:2:11: alias 'a' is in a cycle: 'b'" },
		{ "probe a = kill\nprobe A = kill", "",
		  "error: c:2:7: 'a' is already defined, at c:1:7" },
		{ "tally t = kill\ntally t = kill", "",
		  "error: c:2:7: tally 't' is already defined" },
		{ "probe stat = kill", "", "error: c:1:7: 'stat' is a built-in alias" },
		{ "probe syscall.x = kill", "", "error: c:1:7: 'syscall.x' starts as only" },
		{ "tally t = kill { by = comm, lba }", "",
		  "error: c:1:29: by: syscall probes have no" },
		{ "probe a..b = kill", "", "error: c:1:7: 'a..b' is not a name" },
		{ "tally t += kill", "", "error: c:1:9: expected '=', not '+='" },
		{ "tally t =\ntally u = kill", "",
		  "error: c:1:10: expected a probe before the end of the line" },
		{ "tally t = kill tkill", "", "error: c:1:16: expected ',' or '{', not 'tkill'" },
		{ "tally t = kill { hist\ntally u = kill", "",
		  "error: c:1:16: this '{' is not closed" },
		{ "tally t = kill { path = \"/a }", "", "error: c:1:25: this quote is not closed" },
		{ "tally t = kill { path = /a b }", "", "error: a value with spaces needs quotes" },
		{ "tally t = kill { path = '' }", "", "error: c:1:25: path: a value is empty" },
		{ "tally t = kill { hist = 2 }", "", "error: neither yes nor no" },
		{ "tally t = kill { format = json }", "", "error: 'format' belongs outside" },
		{ "by = comm", "", "error: c:1:1: 'by' belongs in the braces" },
		{ "config = other", "", "error: 'config' belongs on the command line" });
	run_shell("printf 't\\0a\\0' > utf16");
	EXPECT_CONTAINS(format_test_plan("-c utf16"), "utf16:1:2: a NUL byte");
}

/* @format, @count times, with the number of each and of the next as its arguments. */
static const char *repeat_format(const char *format, int count)
{
	GString *text = g_string_new(NULL);

	for (int i = 0; i < count; i++)
		g_string_append_printf(text, format, i, i + 1);
	return text->str;
}

static const char *build_alias_chain(int depth)
{
	return textf("%sprobe a%d = rename",
		     repeat_format("probe a%1$d = a%2$d, a%2$d.ok, a%2$d\n", depth - 1), depth - 1);
}

TEST(limits_are_exact, .where = NO_BPF)
{
	const char *tally = "tally t%d = kill\n", *scope = "--path /%d ";

	EXPECT_PLANS(
		{ textf("%*s", 1 << 20, "max-threads = 65536"), "-e kill", BY_SYSCALL("kill") },
		{ textf("%*s", (1 << 20) + 1, "#"), "", "error: size limit of 1 MiB" },
		{ NULL, "-c /dev/zero", "error: size limit" },
		/* Without sharing, this would take 3^31 steps. */
		{ build_alias_chain(32), "-e a0", BY_SYSCALL(RENAMES("")) },
		{ build_alias_chain(33), "", "error: nesting of aliases is limited to 32" },
		{ build_alias_chain(20000), "", "error: nesting of aliases is limited to 32" },
		{ textf("probe a0 = kill\n%s", repeat_format("probe a%2$d = a%1$d\n", 32)), "",
		  "error: c:33:13: the nesting" },
		{ NULL, textf("-e 'kill%s'", repeat_format("{,}", 10)), BY_SYSCALL("kill") },
		{ NULL, textf("-e '{kill%s,kill}'", repeat_format("{,}", 10)),
		  "error: brace expansion is limited to 1024" },
		{ NULL, textf("-e '%s'", repeat_format("{a,b}", 500)), "error: brace expansion" },
		{ textf("probe %063d = kill", 0), textf("-e '%s1?,0*'", repeat_format("*0", 60)),
		  BY_SYSCALL("kill") },
		{ textf("probe %064d = kill", 0), "", "error: limited to 63 characters" },
		{ repeat_format(tally, 17), "", "error: c:17:7: more than 16 tallies" },
		{ NULL, repeat_format(scope, 65), "error: more than 64 scopes" },
		{ textf("tally a = kill { %s }; tally b = kill { fs = /0 }",
			repeat_format("path = /%d;", 64)),
		  "", "error: more than 64 scopes in all" },
		{ repeat_format("probe a%d = **z?\n", 40000), "", "error: million steps" });
	write_text("c", repeat_format(tally, 16));
	EXPECT_EQ(16, parse_test_plan("-c c")->nr_tallies);
	EXPECT_EQ(64, parse_test_plan(repeat_format(scope, 64))->tallies[0].nr_scopes);
	write_text("c", textf("probe base = file\n%s",
			      repeat_format("probe team%1$d.a = base, team%1$d.*?\n", 25000)));
	EXPECT_STREQ(BY_SYSCALL("many syscall"), format_test_plan("-c c -e 'team*.a'"));
}

TEST(list, .where = NO_BPF)
{
	write_text(
		"c",
		"probe my.a += kill.error { by = comm, uid }; tally t = my.a, tkill { top = 3 }");
	EXPECT_STREQ("rename\nsyscall.renameat\nsyscall.renameat2\n",
		     run_shell("$SYSTALLY -l 'rename*'")->out);
	EXPECT_STREQ("my.a\n\tsyscall.kill.error\n\tby = comm, uid  # epilogue of my.a\n",
		     run_shell("$SYSTALLY -c c -lv 'my.*'")->out);
	EXPECT_CONTAINS(run_shell("$SYSTALLY -c c -lv")->out,
			"tally t\n\tsyscall.kill.error\n\tsyscall.tkill\n"
			"\tby = comm, uid  # epilogue of my.a\n\ttop = 3\n");
	EXPECT_EQ(2, run_systally("-l 'zz*'")->status);
	/* Every line is a probe, so the list can feed completion. */
	EXPECT_STREQ(run_shell("$SYSTALLY -l")->out,
		     run_shell("$SYSTALLY -l $($SYSTALLY -l)")->out);
}
