// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Units, containers and pods: real cgroups, with the files that each runtime leaves on disk. */
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "counting.h"

#define UID_DASHES "0b7c2f4e-1a2b-4c3d-8e9f-5a6b7c8d9e0"
#define UID_SLICE  "0b7c2f4e_1a2b_4c3d_8e9f_5a6b7c8d9e0"
#define POD_SLICE  "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UID_SLICE
#define CONTAINERD "/containerd/io.containerd.runtime.v2.task"
#define KUBELET_LABELS(container, pod)                                                          \
	"{\"io.kubernetes.container.name\":\"" container "\",\"io.kubernetes.pod.name\":\"" pod \
	"\",\"io.kubernetes.pod.namespace\":\"shop\"}"

/* In each string, %s stands for the container's id. */
static const struct layout {
	const char *cgroup, *file, *contents;
	const char *container, *pod, *unit;
} layouts[] = {
	{ "system.slice/shop.service/worker", NULL, NULL, "null", "null", "shop.service" },
	{ "system.slice/system-getty.slice/getty@tty1.service", NULL, NULL, "null", "null",
	  "getty@tty1.service" },
	{ "system.slice/docker-%s.scope", "/var/lib/docker/containers/%s/config.v2.json",
	  "{\"Name\":\"/web\",\"Config\":{\"Labels\":null}}", "web", "null", "docker-%s.scope" },
	{ "docker/%s/system.slice/inner.service", "/var/lib/docker/containers/%s/config.v2.json",
	  "{\"Name\":\"/nested\"}", "nested", "null", "null" },
	{ "docker/%s", "/var/lib/docker/containers/%s/config.v2.json", "{\"Name\":", "%.12s",
	  "null", "null" },
	{ "machine.slice/libpod-%s.scope/container",
	  "/var/lib/containers/storage/overlay-containers/containers.json",
	  "[{\"id\":\"0\"},{\"id\":\"%s\",\"names\":[\"db\"]}]", "db", "null", "libpod-%s.scope" },
	{ "system.slice/cache.service/libpod-payload-%s",
	  "/var/lib/containers/storage/vfs-containers/volatile-containers.json",
	  "[{\"id\":\"%s\",\"names\":[\"cache\"]}]", "cache", "null", "cache.service" },
	{ "machine.slice/libpod-conmon-%s.scope", NULL, NULL, "null", "null",
	  "libpod-conmon-%s.scope" },
	{ "default/%s", "/run" CONTAINERD "/default/%s/config.json",
	  "{\"annotations\":{\"nerdctl/name\":\"job\"}}", "job", "null", "null" },
	{ POD_SLICE "1.slice/cri-containerd-%s.scope", "/run" CONTAINERD "/k8s.io/%s/config.json",
	  "{\"annotations\":{\"io.kubernetes.cri.container-name\":\"api\",\"io.kubernetes.cri.sandbox-name\":\"api-1\",\"io.kubernetes.cri.sandbox-namespace\":\"shop\"}}",
	  "api", "shop/api-1", "cri-containerd-%s.scope" },
	{ "kubepods/besteffort/pod" UID_DASHES "2/%s",
	  "/run/k3s" CONTAINERD "/k8s.io/%s/config.json",
	  "{\"annotations\":{\"io.kubernetes.cri.container-type\":\"sandbox\"}}", "POD",
	  UID_DASHES "2", "null" },
	{ POD_SLICE "3.slice/crio-%s.scope/container",
	  "/run/containers/storage/overlay-containers/%s/userdata/config.json",
	  "{\"annotations\":" KUBELET_LABELS("queue", "queue-0") "}", "queue", "shop/queue-0",
	  "crio-%s.scope" },
	{ POD_SLICE "4.slice/docker-%s.scope", "/var/lib/docker/containers/%s/config.v2.json",
	  "{\"Name\":\"/k8s_x\",\"Config\":{\"Labels\":" KUBELET_LABELS("proxy", "proxy-0") "}}",
	  "proxy", "shop/proxy-0", "docker-%s.scope" },
	{ POD_SLICE "5.slice/crio-conmon-%s.scope",
	  "/var/log/pods/ops_agent-7_" UID_DASHES "5/0.log", "", "null", "ops/agent-7",
	  "crio-conmon-%s.scope" },
	{ "kubepods/pod" UID_DASHES "5/%s", "/var/log/containers/agent-7_ops_log-tail-%s.log", "",
	  "log-tail", "ops/agent-7", "null" },
};

#define LAYOUT_COUNT (sizeof(layouts) / sizeof(*layouts))
#define WEB	     2
#define API	     9

static const char *make_id(size_t number)
{
	return textf("%012zx%052d", 0xabc000000000 + number, 0);
}

static void hide_runtime_files(void)
{
	for (const char *const *path = WHERE("/var/lib", "/var/log", "/run"); *path; path++)
		OK(mount("tmpfs", make_directory(*path), "tmpfs", 0, NULL));
	for (const char *const *path = WHERE("/etc/docker", "/etc/containers"); *path; path++)
		if (!access(*path, F_OK))
			OK(mount("tmpfs", *path, "tmpfs", 0, NULL));
}

/* As a runtime does: the files first, and then the cgroup. */
static struct test_cgroup create_container(const struct layout *layout, const char *id)
{
	if (layout->file) {
		const char *path = textf(layout->file, id);

		make_directory(textf("%.*s", (int)(strrchr(path, '/') - path), path));
		write_text(path, textf(layout->contents, id));
	}
	return create_cgroup(textf(layout->cgroup, id));
}

struct container_work {
	struct test_cgroup cgroup;
	int call_count;
};

static void work_in_container(void *argument)
{
	const struct container_work *work = argument;

	enter_cgroup(work->cgroup, 0);
	OK(unshare(CLONE_NEWCGROUP | CLONE_NEWUTS));
	repeat_getppid(work->call_count);
}

static void run_in_container(struct test_cgroup cgroup, int call_count)
{
	child_resume(
		child_start(work_in_container, &(struct container_work){ cgroup, call_count }));
}

static bool is_early(size_t index)
{
	return index == WEB || index == WEB + 1;
}

TEST(each_runtime_has_names_that_outlast_its_containers)
{
	struct test_cgroup cgroups[LAYOUT_COUNT];
	const int all = (1 << LAYOUT_COUNT) - 1;
	struct run *run;

	hide_runtime_files();
	write_text("conf", textf("tally keys = getppid { by = unit, container, pod }\n"
				 "tally depth = getppid { by = cgroup:2 }\n"
				 "tally unit = getppid { unit = shop, getty@*, inner }\n"
				 "tally name = getppid { container = web, %.20s; by = none }\n"
				 "tally negated = getppid { container = !web }\n"
				 "tally pod = getppid { pod = shop/*, !queue-0 }\n",
				 make_id(API)));
	run = count_start("-c conf -p %d", getpid());

	for (size_t i = 0; i < LAYOUT_COUNT; i++) {
		/* Two make a call before the reader can answer. The others have no row to name yet.
		 */
		if (i == WEB || i == WEB + 2)
			OK(kill(run->pid, i == WEB ? SIGSTOP : SIGCONT));
		cgroups[i] = create_container(&layouts[i], make_id(i));
		run_in_container(cgroups[i], is_early(i));
	}
	count_flush(run);
	for (size_t i = 0; i < LAYOUT_COUNT; i++) {
		run_in_container(cgroups[i], (1 << i) - is_early(i));
		OK(rmdir(cgroups[i].directory));
	}
	hide_runtime_files();
	count_stop(run);

	for (size_t i = 0; i < LAYOUT_COUNT; i++) {
		const struct layout *layout = &layouts[i];

		EXPECT_EQ(1 << i, CALLS(run, "tally=keys",
					textf("unit=%s", textf(layout->unit, make_id(i))),
					textf("container=%s", textf(layout->container, make_id(i))),
					textf("pod=%s", layout->pod)));
	}
	EXPECT_EQ(1 << 3 | 1 << 4, CALLS(run, "tally=depth", "cgroup~^/[^/]+/docker$"));
	EXPECT_EQ(1 << 0 | 1 << 1, TOTAL(run, "calls", "tally=unit"));
	EXPECT_EQ(1 << WEB | 1 << API, TOTAL(run, "calls", "tally=name"));
	EXPECT_EQ(all - (1 << WEB), TOTAL(run, "calls", "tally=negated"));
	EXPECT_EQ(1 << API | 1 << 12, TOTAL(run, "calls", "tally=pod"));
	EXPECT_TRUE(IS_COMPLETE(run));
}

static void use_private_filesystem(void *cgroup)
{
	struct stat status;

	enter_cgroup(*(struct test_cgroup *)cgroup, 0);
	OK(unshare(CLONE_NEWNS));
	OK(mount("tmpfs", "private", "tmpfs", 0, NULL));
	write_text("private/conf", "");
	OK(stat("private", &status));
	write_text("device", textf("%u:%u", major(status.st_dev), minor(status.st_dev)));
	child_pause();
}

TEST(a_table_says_which_container_has_a_device, .where = HOST_ONLY)
{
	struct test_cgroup cgroup =
		(hide_runtime_files(), create_container(&layouts[API], make_id(API)));
	pid_t child = (make_directory("private"), child_start(use_private_filesystem, &cgroup));
	struct run *run = start_shell("exec $SYSTALLY -p %d -e open -b file", child);

	run_wait_for_text(run, "counting");
	child_resume(child);
	EXPECT_EQ(0, run_kill(run, SIGTERM));
	EXPECT_CONTAINS(run->out, textf("[%s]/conf", read_text("device")));
	EXPECT_CONTAINS(run->out, textf("\n%s is mounted in container api of pod shop/api-1\n",
					read_text("device")));
}

/* Podman needs capabilities that a container or a CI runner may lack, and is slow under emulation.
 */
TEST(podman_names_a_real_container, .where = GUEST_ONLY, .on_request = true)
{
	struct run *run;

	hide_runtime_files();
	OK(mount("cgroup2", "/sys/fs/cgroup", "cgroup2", 0, NULL) && errno != EBUSY ? -1 : 0);
	run_shell("mkdir root && cp $(command -v calls) root");
	write_text("conf", "tally keys = getppid { by = container, exe }\n"
			   "tally filter = getppid { container = re*l; exe = /calls }\n");
	run = count_command(
		"-c conf -- podman --cgroup-manager cgroupfs --storage-driver vfs --events-backend none "
		"--runtime crun run --rm --name real --network none --rootfs $PWD/root /calls getppids 5");
	EXPECT_EQ(5, CALLS(run, "tally=keys", "container=real", "exe=/calls"));
	EXPECT_EQ(5, TOTAL(run, "calls", "tally=filter"));
}
