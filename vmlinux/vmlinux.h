// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The kernel's types, with only the fields in use. libbpf finds each field by name in the running
 * kernel's BTF, so order and size do not matter here. A `___suffix` is another version's layout.
 */
#pragma once

#include "types.h"

/* What libbpf's headers expect to find. */
#define __VMLINUX_H__
typedef u8 __u8;
typedef u16 __u16;
typedef u32 __u32;
typedef u64 __u64;
typedef s32 __s32;
typedef s64 __s64;
typedef u16 __be16;
typedef u32 __be32;
typedef u32 __wsum;

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
};

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	s64 counter;
} atomic64_t;

typedef struct {
	u32 val;
} kuid_t;

/* Files */

struct file_system_type {
	const char *name;
};

struct super_block {
	struct file_system_type *s_type;
	unsigned long s_flags;
	unsigned long s_magic;
	u32 s_dev;
	struct dentry *s_root;
	struct list_head s_mounts;
};

struct super_block___chained {
	struct mount *s_mounts;
};

/* The verifier's own list, which tells whether a kernel has this function. */
enum special_kfunc_type {
	KF_bpf_rdonly_cast
};

struct timespec64 {
	s64 tv_sec;
	long tv_nsec;
};

struct inode {
	u16 i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	u32 i_rdev;
	u32 i_generation;
	s64 i_size;
	s64 i_mtime_sec;
	u32 i_mtime_nsec;
	char *i_link;
};

struct inode___before_6_7 {
	struct timespec64 i_mtime;
};

struct inode___before_6_11 {
	struct timespec64 __i_mtime;
};

struct proc_inode {
	struct pid *pid;
	struct inode vfs_inode;
};

struct qstr {
	u32 len;
	const unsigned char *name;
};

typedef struct seqcount_spinlock {
	u32 unused;
} seqcount_spinlock_t;

enum dentry_flags {
	DCACHE_MOUNTED
};

struct dentry {
	u32 d_flags;
	struct hlist_bl_node d_hash;
	struct hlist_node d_sib;
	struct hlist_head d_children;
	seqcount_spinlock_t d_seq;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	struct super_block *d_sb;
	void *d_fsdata;
};

struct dentry___before_6_8 {
	struct list_head d_child;
	struct list_head d_subdirs;
};

struct vfsmount {
	struct dentry *mnt_root;
	int mnt_flags;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct list_head mnt_mounts;
	struct list_head mnt_child;
	struct list_head mnt_instance;
	struct mnt_namespace *mnt_ns;
};

struct mount___chained {
	struct mount *mnt_next_for_sb;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

typedef struct {
	atomic64_t refcnt;
} file_ref_t;

struct file___before_6_13 {
	atomic64_t f_count;
};

struct file {
	file_ref_t f_ref;
	struct path f_path;
	struct inode *f_inode;
	u32 f_flags;
	u32 f_mode;
	void *private_data;
};

struct iattr {
	u32 ia_valid;
};

struct fdtable {
	u32 max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct fs_struct {
	struct path root;
	struct path pwd;
};

struct tty_struct {
	struct tty_struct *link;
	struct list_head tty_files;
};

struct tty_file_private {
	struct file *file;
	struct list_head list;
};

/* Tasks */

struct user_namespace {
	int level;
};

struct mnt_namespace {
	struct mount *root;
	struct user_namespace *user_ns;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct cred {
	kuid_t uid;
	kuid_t suid;
	kuid_t euid;
	struct user_namespace *user_ns;
};

struct upid {
	int nr;
};

struct pid {
	u32 level;
	struct hlist_head tasks[4];
	struct upid numbers[1];
};

struct signal_struct {
	atomic_t live;
	struct list_head thread_head;
	int group_exit_code;
	u32 flags;
	struct pid *pids[4];
};

struct mm_struct {
	unsigned long start_code;
	unsigned long end_code;
	struct file *exe_file;
	unsigned long arg_start;
	unsigned long arg_end;
};

struct kernfs_node {
	u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup {
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
	struct cgroup *ancestors[0];
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct thread_info {
	u32 status;
	unsigned long flags;
};

struct task_struct {
	struct thread_info thread_info;
	u32 flags;
	struct mm_struct *mm;
	int exit_code;
	int pid;
	int tgid;
	u64 start_time;
	u32 __state;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct list_head thread_node;
	struct css_set *cgroups;
	struct pid *thread_pid;
	struct hlist_node pid_links[4];
	const struct cred *real_cred;
	const struct cred *cred;
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct signal_struct *signal;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct kernel_siginfo {
	int si_code;
};

struct linux_binprm {
	unsigned long p;
	struct file *file;
	u32 secureexec : 1;
	int argc;
	const char *filename;
	const char *interp;
	unsigned long exec;
	char buf[256];
};

/* Sockets */

struct in6_addr {
	u8 unused[16];
};

typedef struct {
	struct net *net;
} possible_net_t;

struct sock_common {
	u32 skc_daddr;
	u32 skc_rcv_saddr;
	u16 skc_dport;
	u16 skc_num;
	u16 skc_family;
	u8 skc_state;
	u8 skc_reuse : 4;
	u8 skc_reuseport : 1;
	u8 skc_ipv6only : 1;
	unsigned long skc_flags;
	possible_net_t skc_net;
	struct in6_addr skc_v6_daddr;
	struct in6_addr skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
	u16 sk_type;
	u32 sk_max_ack_backlog;
	struct socket *sk_socket;
};

struct socket {
	struct file *file;
	struct sock *sk;
};

struct sockaddr;

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	int len;
	struct sockaddr_un name[0];
};

struct unix_sock {
	struct unix_address *addr;
	struct path path;
	struct sock *peer;
};

struct msghdr {
	void *msg_name;
	int msg_namelen;
	u32 msg_flags;
	void *msg_control;
	unsigned long msg_controllen;
};

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
	unsigned long bp, bx, r10, r9, r8, cx, dx, si, di, orig_ax, ip;
};
#elif defined(__TARGET_ARCH_arm64)
struct pt_regs {
	u64 regs[31];
	u64 pc;
	u64 orig_x0;
	s32 syscallno;
};
#endif

#pragma clang attribute pop

/* What cgroup programs are given. These layouts are fixed. */

struct bpf_sock {
	u32 bound_dev_if;
	u32 family;
	u32 type;
	u32 protocol;
};

struct bpf_sock_addr {
	u32 user_family;
	u32 user_ip4;
	volatile u32 user_ip6[4];
	volatile u32 user_port;
	u32 unused[8];
	struct bpf_sock *sk;
};
