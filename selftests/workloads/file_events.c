// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Makes, moves and removes files in ./in and ./out, for selftests/decode.c. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORKS(call) ((call) < 0 ? err(1, "%s", #call) : (void)0)
#define FAILS(call) ((call) < 0 ? (void)0 : errx(1, "%s worked", #call))

static int create_file(int directory_fd, const char *name, int fd)
{
	int made = openat(directory_fd, name, O_RDWR | O_CREAT, 0600);

	WORKS(made);
	return dup2(made, fd);
}

int main(void)
{
	int in = open("in", O_PATH), out = open("out", O_PATH);

	create_file(in, "a", 60);
	create_file(in, "a", 60);
	create_file(in, "victim", 61);
	create_file(out, "b", 62);
	WORKS(mkdirat(in, "directory", 0700));
	WORKS(mknodat(in, "fifo", S_IFIFO | 0600, 0));
	WORKS(linkat(in, "a", in, "hard", 0));
	WORKS(symlinkat("../some text", in, "soft"));
	WORKS(symlinkat("../in/a", out, "soft"));
	FAILS(mkdirat(in, "directory", 0700));

	WORKS(pwrite(60, "12345", 5, 0));
	WORKS(pwrite(62, "1234567", 7, 0));
	WORKS(sendfile(62, 60, &(off_t){ 0 }, 100));
	WORKS(sendfile(61, 62, &(off_t){ 0 }, 100));
	WORKS(sendfile(60, 61, &(off_t){ 4 }, 100));

	WORKS(renameat2(out, "b", in, "arrived", RENAME_NOREPLACE));
	WORKS(renameat2(in, "a", out, "left", RENAME_NOREPLACE));
	WORKS(renameat2(in, "arrived", in, "directory/moved", RENAME_NOREPLACE));
	FAILS(renameat2(in, "missing", in, "nothing", RENAME_NOREPLACE));
	WORKS(renameat(in, "directory/moved", in, "victim"));
	WORKS(renameat2(in, "victim", in, "fifo", RENAME_EXCHANGE));
	WORKS(rename("in/fifo", "in/plain"));
	WORKS(renameat(out, "left", out, "unseen"));

	WORKS(unlinkat(in, "hard", 0));
	WORKS(rmdir("in/directory"));
	FAILS(unlink("in/hard"));
	return 0;
}
