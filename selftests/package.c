// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Installed files, validated by the programs that read them. "make check-install" goes further. */
#include "harness.h"

/* With -o, make takes the program as it is, whatever flags it was built with. */
#define MAKE "MAKEFLAGS= make -s -C $SOURCE O=$BUILD -o $BUILD/systally -o $BUILD/systally-report "

TEST(installed_files_pass_their_validators, .where = NO_BPF)
{
	run_shell(MAKE "install PREFIX=$PWD/usr");
	EXPECT_STREQ("", run_shell("MANPATH=$PWD/usr/share/man systemd-analyze verify "
				   "usr/lib/systemd/system/systally.service 2>&1")
				 ->out);
	run_shell("promtool check rules usr/share/systally/rules.yml");
	run_shell("mandoc -T lint -W warning usr/share/man/man?/*");
	run_shell("usr/bin/systally -c usr/etc/systally.conf --list > /dev/null");
	run_shell("mkdir etc && systemd-sysusers --root=$PWD && grep ^systally: etc/passwd");

	write_text("usr/etc/systally.conf", "# mine\n");
	run_shell(MAKE "install PREFIX=$PWD/usr && " MAKE "uninstall PREFIX=$PWD/usr");
	EXPECT_STREQ("# mine\n", run_shell("find usr -type f -exec cat {} +")->out);
}

TEST(the_package_holds_everything, .where = NO_BPF)
{
	const char *listing =
		run_shell(
			"mkdir out && cp $BUILD/systally $BUILD/systally-report out && BUILD=$PWD/out && " MAKE
			"deb && "
			"dpkg-deb -c out/*.deb && dpkg-deb -I out/*.deb control conffiles")
			->out;

	EXPECT_MATCHES(listing, "^-rwxr-xr-x root/root [^\n]* ./usr/bin/systally$");
	EXPECT_MATCHES(listing, "^Depends: [^\n]*libbpf1");
	EXPECT_MATCHES(listing, "^/etc/systally.conf$");
	EXPECT_CONTAINS(listing, "./usr/lib/systemd/system/systally.service");
	EXPECT_CONTAINS(listing, "./usr/share/man/man8/systally.8.gz");
	EXPECT_CONTAINS(listing, "./usr/share/bash-completion/completions/systally");
	EXPECT_CONTAINS(listing, "./usr/share/systally/rules.yml");
	EXPECT_CONTAINS(listing, "./usr/bin/systally-report");
	EXPECT_CONTAINS(listing, "./usr/share/man/man1/systally-report.1.gz");
	EXPECT_CONTAINS(listing, "./usr/share/bash-completion/completions/systally-report");
}

TEST(lintian_reports_no_error_or_warning, .where = NO_BPF, .timeout_seconds = 120)
{
	run_shell(
		"mkdir out && cp $BUILD/systally $BUILD/systally-report out && BUILD=$PWD/out && " MAKE
		"deb");
	EXPECT_STREQ("", run_shell("lintian --allow-root --fail-on error,warning out/*.deb")->out);
}

/* GCC 16 is installed outside Debian 12, so nothing may be loaded from its directory. */
TEST(the_package_needs_only_debian_12_libraries, .where = NO_BPF)
{
	const char *headers =
		run_shell(
			"mkdir out && cp $BUILD/systally $BUILD/systally-report out && BUILD=$PWD/out && " MAKE
			"deb > /dev/null && dpkg-deb -x out/*.deb root && "
			"readelf --dynamic --version-info root/usr/bin/*")
			->out;

	EXPECT_MATCHES(headers, "NEEDED.*libc[.]so");
	EXPECT_FALSE(text_matches(headers, "RPATH|RUNPATH|libgcc_s|libstdc|libatomic"));
	/* Debian 12 has glibc 2.36. */
	EXPECT_FALSE(text_matches(headers, "GLIBC_2[.](3[7-9]|[4-9][0-9])"));
}

TEST(make_rejects_an_old_compiler_only_when_compiling, .where = NO_BPF)
{
	struct run *run;

	write_text("old-gcc", "exec gcc -U__GNUC__ -D__GNUC__=12 \"$@\"\n");
	run = try_shell("MAKEFLAGS= make -s -C $SOURCE O=$PWD/out CC=\"sh $PWD/old-gcc\"");
	EXPECT_EQ(2, run->status);
	EXPECT_CONTAINS(run->err, "needs GCC 16 or later");
	run_shell("MAKEFLAGS= make -s -C $SOURCE O=$PWD/out CC=false help clean");
}

TEST(the_man_page_has_every_option_key_and_field, .where = NO_BPF)
{
	run_shell("sed 's/\\\\-/-/g' $SOURCE/tools/package/systally.8 > page");
	EXPECT_STREQ(
		"",
		run_shell(
			"{ $SYSTALLY --help | grep -oE -- '--[a-z][a-z-]+';"
			"  $SYSTALLY --list-keys | awk '{ print $1 }';"
			"  sed -n 's/^.X([A-Z_]*, *\"\\([a-z_]*\\).*/\\1/p' $SOURCE/include/counters.h;"
			"} | while read -r word; do grep -qw -- $word page || echo $word; done")
			->out);
}

static const char *get_completions(const char *line)
{
	write_text("complete",
		   ". /usr/share/bash-completion/bash_completion\n"
		   ". $SOURCE/tools/package/systally.bash\n"
		   "COMP_WORDS=(systally \"$@\") COMP_CWORD=$# COMP_LINE=\"systally $*\"\n"
		   "COMP_POINT=${#COMP_LINE}\n"
		   "_systally $SYSTALLY\n"
		   "echo \"${COMPREPLY[*]}\"\n");
	return run_shell("bash complete %s", line)->out;
}

TEST(completion_knows_options_probes_and_keys, .where = NO_BPF)
{
	write_text("conf", "probe mine = stat\n");
	EXPECT_STREQ("--count-only\n", get_completions("--cou"));
	EXPECT_STREQ("stat,syscall.getppid\n", get_completions("-e stat,syscall.getpp"));
	EXPECT_STREQ("mine\n", get_completions("-c conf -e mine"));
	EXPECT_STREQ("pid,errno\n", get_completions("--by pid,err"));
	EXPECT_STREQ("json\n", get_completions("-f j"));
}

TEST(the_report_has_completion_and_a_complete_manual_page, .where = NO_BPF)
{
	write_text("complete", ". /usr/share/bash-completion/bash_completion\n"
			       ". $SOURCE/tools/package/systally-report.bash\n"
			       "COMP_WORDS=(systally-report \"$@\") COMP_CWORD=$#\n"
			       "COMP_LINE=${COMP_WORDS[*]} COMP_POINT=${#COMP_LINE}\n"
			       "_systally_report $BUILD/systally-report; echo ${COMPREPLY[*]}\n");
	EXPECT_STREQ("--baseline\n", run_shell("bash complete --ba")->out);
	EXPECT_STREQ("comm,host\n", run_shell("bash complete -b comm,ho")->out);
	EXPECT_STREQ(
		"",
		run_shell(
			"tr -d '\\\\' < $SOURCE/tools/package/systally-report.1 > page; "
			"for option in $(bash complete --); do grep -qe $option page || echo $option; done")
			->out);
}
