// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Private keys reach only a scraper with the token, and no world-readable textfile. */
#include "operating/support.h"

#define CONFIG                                        \
	"tally files = mkdir,mkdirat { by = file }\n" \
	"tally names = mkdir,mkdirat { by = comm }\n"

static void make_secret_directory(void *unused)
{
	OK(mkdir("secret-name", 0700));
	child_pause();
}

static struct run *start_server(const char *arguments)
{
	pid_t child = child_start(make_secret_directory, NULL);

	write_text("conf", CONFIG);

	struct run *run = start_systally(textf("-c conf -p %d --listen 0 %s", child, arguments));

	child_resume(child);
	return run;
}

static void expect_only_totals(const char *metrics)
{
	EXPECT_NOT_CONTAINS(metrics, "secret-name");
	EXPECT_CONTAINS(metrics, "systally_calls_total{tally=\"files\"} 1\n");
	EXPECT_CONTAINS(metrics, "systally_tally_calls_total{tally=\"files\"} 1\n");
	EXPECT_CONTAINS(metrics, "systally_keys_withheld{tally=\"files\"} 1\n");
	EXPECT_CONTAINS(metrics, "systally_keys_withheld{tally=\"names\"} 0\n");
	EXPECT_CONTAINS(metrics, "systally_calls_total{tally=\"names\",comm=\"");
}

TEST(a_private_tally_serves_only_its_totals_by_default, .where = HOST_ONLY)
{
	struct run *run = start_server("");

	expect_only_totals(scrape_metrics(get_listen_port(run)));
	EXPECT_CONTAINS(run->err, "tally files has private keys");
	EXPECT_NOT_CONTAINS(run->err, "tally names has");
}

static void create_certificate(const char *name)
{
	run_shell(
		"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
		"-addext subjectAltName=IP:127.0.0.1 -keyout %1$s.key -out %1$s.pem",
		name);
}

static const char *fetch_with_tls(const struct run *run, const char *options)
{
	return try_shell("curl -sS --noproxy '*' -w 'status %%{http_code}' --cacert server.pem %s "
			 "https://127.0.0.1:%d/metrics",
			 options, get_listen_port(run))
		->out;
}

TEST(the_token_unlocks_private_keys_over_tls, .where = HOST_ONLY)
{
	create_certificate("server");
	write_text("token", "\xef\xbb\xbf"
			    "s3cret\r\n");

	struct run *run =
		start_server("--token-file token --tls-cert server.pem --tls-key server.key");
	const char *metrics = fetch_with_tls(run, "--oauth2-bearer s3cret");

	EXPECT_CONTAINS(metrics, "/secret-name\"} 1\n");
	EXPECT_CONTAINS(metrics, "systally_keys_withheld{tally=\"files\"} 0\n");
	expect_only_totals(fetch_with_tls(run, ""));
	EXPECT_STREQ("Wrong bearer token\nstatus 401",
		     fetch_with_tls(run, "--oauth2-bearer s3cre"));
	EXPECT_STREQ("Wrong bearer token\nstatus 401", fetch_with_tls(run, "-u user:s3cret"));
	EXPECT_NE(0, try_shell("curl -fs --noproxy '*' http://127.0.0.1:%d/metrics",
			       get_listen_port(run))
			     ->status);
}

TEST(bad_credentials_are_reported_at_start, .where = NO_BPF)
{
	static const char *const cases[][2] = {
		{ "--listen 0 --token-file none", "cannot open --token-file none" },
		{ "--listen 0 --token-file empty", "--token-file empty must hold one word" },
		{ "--listen 0 --tls-cert a.pem --tls-key b.key",
		  "a.pem and --tls-key b.key are not" },
		{ "--listen 0 --tls-cert a.pem", "--tls-cert: needs --tls-key" },
		{ "--listen 0 --token-file empty --public", "--public: contradicts --token-file" },
		{ "--token-file empty", "--token-file: needs --listen" },
		{ "--public", "--public: needs --listen or --format prom" },
	};

	create_certificate("a");
	create_certificate("b");
	write_text("empty", "\n");
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct run *run = run_systally("%s -- true", cases[i][0]);

		EXPECT_NE(0, run->status);
		EXPECT_CONTAINS(run->err, cases[i][1]);
	}
}

static const char *get_textfile_mode(const char *mask, const char *arguments)
{
	return run_shell(
		       "umask %s; $SYSTALLY -e getppid -f prom -o a.prom %s -- true && stat -c %%a a.prom",
		       mask, arguments)
		->out;
}

TEST(a_textfile_honours_the_umask_and_hides_private_keys, .where = HOST_ONLY)
{
	EXPECT_STREQ("600\n", get_textfile_mode("077", ""));
	EXPECT_STREQ("640\n", get_textfile_mode("000", "-b file"));
	EXPECT_STREQ("644\n", get_textfile_mode("022", "-b file --public"));
}
