// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Scratch files, filesystems and cgroups. */
#include <libgen.h>
#include <mntent.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>

#include <linux/loop.h>

#include "internal.h"

/* The least that mkfs.xfs accepts. Only what is written takes up memory. */
#define FILESYSTEM_BYTES (300 << 20)

char *read_text(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t size;

	if (!file)
		FAIL("cannot read %s: %s", path, strerror(errno));

	bool empty = getdelim(&text, &size, '\0', file) < 0;

	fclose(file);
	if (empty)
		free(text);
	return empty ? textf("%s", "") : text;
}

void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	if (fd < 0 || write(fd, text, strlen(text)) != (ssize_t)strlen(text))
		FAIL("cannot write %s: %s", path, strerror(errno));
	OK(close(fd));
}

const char *make_directory(const char *path)
{
	char *prefix = textf("%s/", path);

	for (char *slash = prefix; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(prefix, 0777) && errno != EEXIST)
			FAIL("cannot make %s: %s", prefix, strerror(errno));
	}
	return realpath(path, NULL);
}

/* The device is left open, and clears itself when the test and its mounts are gone. */
const char *create_loop_device(off_t bytes)
{
	/* mkfs.btrfs confuses two loop devices if their files have the same name. */
	struct loop_config config = {
		.fd = OK(memfd_create(textf("disk%lld", read_monotonic_ns()), MFD_CLOEXEC)),
		.info.lo_flags = LO_FLAGS_AUTOCLEAR,
	};
	int control = OK(open("/dev/loop-control", O_RDWR | O_CLOEXEC));

	OK(ftruncate((int)config.fd, bytes));
	for (;;) {
		const char *path = textf("/dev/loop%d", OK(ioctl(control, LOOP_CTL_GET_FREE)));
		int device = OK(open(path, O_RDWR | O_CLOEXEC));

		if (!ioctl(device, LOOP_CONFIGURE, &config))
			return path;
		/* Another program took it first. */
		ASSERT_EQ(EBUSY, errno);
		close(device);
	}
}

const char *create_formatted_device(const char *type)
{
	const char *device = create_loop_device(FILESYSTEM_BYTES);

	/* With lazy_itable_init, ext4 would write its inode tables in the middle of the test. */
	run_shell("mkfs.%s -q %s %s", type,
		  strcmp(type, "ext4") ? "" : "-b 4096 -i 4096 -E lazy_itable_init=0", device);
	return device;
}

const char *mount_filesystem(const char *type, const char *directory)
{
	const char *path = make_directory(directory), *source = type, *options = NULL;

	if (!strcmp(type, "overlay")) {
		char *layers = get_private_path("layers.XXXXXX");

		ASSERT_TRUE(mkdtemp(layers));
		OK(mount("tmpfs", layers, "tmpfs", 0, NULL));
		options = textf("lowerdir=%s,upperdir=%s,workdir=%s",
				make_directory(textf("%s/lower", layers)),
				make_directory(textf("%s/upper", layers)),
				make_directory(textf("%s/work", layers)));
	} else if (strcmp(type, "tmpfs") != 0) {
		source = create_formatted_device(type);
	}
	OK(mount(source, path, type, 0, options));
	return path;
}

static const char *find_cgroup_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	ASSERT_TRUE(mounts);
	for (struct mntent *entry; (entry = getmntent(mounts));)
		if (!strcmp(entry->mnt_type, "cgroup2"))
			return textf("%s", entry->mnt_dir);
	FAIL("cgroup2 is not mounted");
}

struct test_cgroup create_cgroup(const char *name)
{
	static const char *mount_point, *top;

	if (!top) {
		mount_point = find_cgroup_mount();
		top = textf("/%s", basename(get_private_path("")));
		add_cleanup_command("find %s%s -depth -type d -exec rmdir {} +", mount_point, top);
	}

	const char *path = textf("%s/%s", top, name);

	return (struct test_cgroup){ make_directory(textf("%s%s", mount_point, path)), path };
}

void enter_cgroup(struct test_cgroup cgroup, pid_t pid)
{
	write_text(textf("%s/cgroup.procs", cgroup.directory), textf("%d", pid));
}
