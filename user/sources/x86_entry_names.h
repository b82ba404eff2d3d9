/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The x86 syscalls whose entry function has another name, from the kernel's syscall_{64,32}.tbl. */
#pragma once

#include "plan/probe_points.h"

/* clang-format off */
#define X(call, function) [POINT_SYS_##call] = #function,
static const char *const native_entries[POINT_OTHER_SYSCALL] = {
	X(fstat, newfstat) X(get_thread_area, ni_syscall) X(lstat, newlstat)
	X(sendfile, sendfile64) X(set_thread_area, ni_syscall) X(stat, newstat) X(umount2, umount)
	X(uname, newuname) X(uselib, ni_syscall)
};

static const char *const compat_entries[POINT_OTHER_SYSCALL] = {
	X(_llseek, llseek) X(_newselect, select) X(adjtimex, adjtimex_time32) X(chown, chown16)
	X(chown32, chown) X(clock_adjtime, clock_adjtime32) X(clock_adjtime64, clock_adjtime)
	X(clock_getres, clock_getres_time32) X(clock_getres_time64, clock_getres)
	X(clock_gettime, clock_gettime32) X(clock_gettime64, clock_gettime)
	X(clock_nanosleep, clock_nanosleep_time32) X(clock_nanosleep_time64, clock_nanosleep)
	X(clock_settime, clock_settime32) X(clock_settime64, clock_settime)
	X(fadvise64, ia32_fadvise64) X(fadvise64_64, ia32_fadvise64_64)
	X(fallocate, ia32_fallocate) X(fchown, fchown16) X(fchown32, fchown) X(fcntl, fcntl64)
	X(fstat, newfstat) X(fstat64, ia32_fstat64) X(fstatat64, ia32_fstatat64)
	X(ftruncate64, ia32_ftruncate64) X(futex, futex_time32) X(futex_time64, futex)
	X(futimesat, futimesat_time32) X(getegid, getegid16) X(getegid32, getegid)
	X(geteuid, geteuid16) X(geteuid32, geteuid) X(getgid, getgid16) X(getgid32, getgid)
	X(getgroups, getgroups16) X(getgroups32, getgroups) X(getresgid, getresgid16)
	X(getresgid32, getresgid) X(getresuid, getresuid16) X(getresuid32, getresuid)
	X(getrlimit, old_getrlimit) X(getuid, getuid16) X(getuid32, getuid)
	X(io_getevents, io_getevents_time32) X(lchown, lchown16) X(lchown32, lchown)
	X(lstat, newlstat) X(lstat64, ia32_lstat64) X(mmap, ia32_mmap) X(mmap2, mmap_pgoff)
	X(mq_timedreceive, mq_timedreceive_time32) X(mq_timedreceive_time64, mq_timedreceive)
	X(mq_timedsend, mq_timedsend_time32) X(mq_timedsend_time64, mq_timedsend)
	X(nanosleep, nanosleep_time32) X(oldfstat, fstat) X(oldlstat, lstat)
	X(oldolduname, olduname) X(oldstat, stat) X(olduname, uname) X(ppoll, ppoll_time32)
	X(pread64, ia32_pread64) X(pselect6, pselect6_time32) X(pwrite64, ia32_pwrite64)
	X(readahead, ia32_readahead) X(readdir, old_readdir) X(recvmmsg, recvmmsg_time32)
	X(rt_sigtimedwait, rt_sigtimedwait_time32)
	X(sched_rr_get_interval, sched_rr_get_interval_time32)
	X(sched_rr_get_interval_time64, sched_rr_get_interval) X(select, old_select)
	X(semtimedop_time64, semtimedop) X(setfsgid, setfsgid16) X(setfsgid32, setfsgid)
	X(setfsuid, setfsuid16) X(setfsuid32, setfsuid) X(setgid, setgid16) X(setgid32, setgid)
	X(setgroups, setgroups16) X(setgroups32, setgroups) X(setregid, setregid16)
	X(setregid32, setregid) X(setresgid, setresgid16) X(setresgid32, setresgid)
	X(setresuid, setresuid16) X(setresuid32, setresuid) X(setreuid, setreuid16)
	X(setreuid32, setreuid) X(setuid, setuid16) X(setuid32, setuid) X(stat, newstat)
	X(stat64, ia32_stat64) X(stime, stime32) X(sync_file_range, ia32_sync_file_range)
	X(time, time32) X(timer_gettime, timer_gettime32) X(timer_gettime64, timer_gettime)
	X(timer_settime, timer_settime32) X(timer_settime64, timer_settime)
	X(timerfd_gettime, timerfd_gettime32) X(timerfd_gettime64, timerfd_gettime)
	X(timerfd_settime, timerfd_settime32) X(timerfd_settime64, timerfd_settime)
	X(truncate64, ia32_truncate64) X(ugetrlimit, getrlimit) X(umount, oldumount)
	X(umount2, umount) X(uname, newuname) X(utime, utime32) X(utimensat, utimensat_time32)
	X(utimensat_time64, utimensat) X(utimes, utimes_time32)
};
#undef X
/* clang-format on */
