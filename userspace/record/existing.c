// SPDX-License-Identifier: Apache-2.0
#include "record/existing.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "evidence/folder.h"
#include "host/places.h"
#include "policy/match.h"
#include "record/process.h"
#include "run.h"

/* Notes share a fixed room in the log. What the policy forbids gets more of it. */
#define ALLOWED_LISTED 1000
#define ALL_LISTED 3000
#define MAPS_BYTES_MAX (16 << 20)

struct survey {
	struct existing *existing;
	const struct holdings_request *request;
	char *root; /* the process's, as we see it */
	json_t *inherited, *unenforced;
	bool omitted;
};

/* One descriptor or mapping. */
struct holding {
	int fd; /* -1 for a mapping */
	const char *access;
	struct buffer name;
	u32 rank;
};

#define NOT_JUDGED RANK(EFFECT_ALLOW, REASON_NONE)

void existing_free(struct existing *existing)
{
	buffer_free(&existing->argv);
	buffer_free(&existing->cwd);
}

void existing_describe(struct existing *existing, struct event *adoption)
{
	pid_t pid = (pid_t)adoption->actor.pid;

	if (!read_arguments_of_process(&existing->argv, pid))
		adoption->flags |= EVENT_ARGV_CUT;
	buffer_clear(&existing->cwd);
	add_folder_of_process(&existing->cwd, pid);
	adoption->argv = buffer_text(&existing->argv);
	adoption->cwd = buffer_text(&existing->cwd);
	adoption->flags |= EVENT_UNVERIFIED;
}

static void list_forbidden(struct survey *survey, const struct holding *holding, struct text name)
{
	SCOPED(buffer_free) struct buffer reason = { 0 };
	u32 index = rank_rule(holding->rank) - FIRST_RULE;
	json_t *entry = json_object();

	buffer_printf(&reason, "process %d already had ", survey->request->pid);
	buffer_add_text(&reason, name);
	buffer_printf(&reason, " open (%s), and can go on using it", holding->access);
	json_set_text(entry, "rule",
		      text_of(index < survey->request->origins->count &&
					      RANK_EFFECT(holding->rank) != EFFECT_ALLOW_OWN
				      ? survey->request->origins->items[index]
				      : "default"));
	json_set_text(entry, "reason", buffer_text(&reason));
	json_set_text(entry, "path", name);
	json_array_append_new(survey->unenforced, entry);
}

static void list_holding(struct survey *survey, const struct holding *holding)
{
	SCOPED(buffer_free) struct buffer redacted = { 0 };
	struct text name = buffer_text(&holding->name);
	/* A standard stream is allowed unless a rule says otherwise, as for `run`. */
	bool stream = holding->fd >= 0 && holding->fd < STREAM_COUNT && !holding->rank;
	bool forbidden = !rank_allows(holding->rank) && !stream;
	json_t *entry;

	if (!forbidden && survey->request->only_forbidden)
		return;
	if (survey->existing->listed >= (forbidden ? ALL_LISTED : ALLOWED_LISTED)) {
		survey->omitted |= forbidden || survey->existing->listed == ALLOWED_LISTED;
		survey->existing->listed += survey->existing->listed == ALLOWED_LISTED;
		return;
	}
	survey->existing->listed++;
	if (redact_name(survey->request->redactor, name, &redacted))
		name = buffer_text(&redacted);
	entry = json_pack("{s:i, s:o, s:s}", "pid", survey->request->pid, "fd",
			  holding->fd < 0 ? json_null() : json_integer(holding->fd), "access",
			  holding->access);
	json_set_text(entry, "path", name);
	json_array_append_new(survey->inherited, entry);
	if (forbidden)
		list_forbidden(survey, holding, name);
}

static void describe_file(const struct survey *survey, const char *path, bool writable,
			  struct holding *holding)
{
	bool named = path[0] == '/' && !text_starts_with(text_of(path), text_of("/memfd:"));

	buffer_add_string(&holding->name, path_within_root(path, survey->root));
	if (named && survey->request->table)
		holding->rank = match_path(survey->request->table, buffer_text(&holding->name))
					.ranks[writable ? ACCESS_WRITE : ACCESS_READ];
}

static int socket_option(int socket, int option)
{
	socklen_t size = sizeof(int);
	int value = 0;

	getsockopt(socket, SOL_SOCKET, option, &value, &size);
	return value;
}

union address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
	struct sockaddr_un local;
	char bytes[sizeof(struct sockaddr_un) + 1];
};

static void describe_endpoint(const struct survey *survey, int socket, const union address *address,
			      enum access access, struct holding *holding)
{
	enum protocol protocol =
		socket_option(socket, SO_TYPE) == SOCK_STREAM ? PROTOCOL_TCP : PROTOCOL_UDP;
	u8 bytes[16] = { [10] = 0xff, 0xff };
	u16 port = ntohs(address->ipv4.sin_port);

	if (address->any.sa_family == AF_INET)
		memcpy(bytes + 12, &address->ipv4.sin_addr, 4);
	else
		memcpy(bytes, &address->ipv6.sin6_addr, sizeof(bytes));
	buffer_printf(&holding->name, "%s/%s", protocol_name(protocol),
		      address_is_ipv4(bytes) ? "" : "[");
	add_address(&holding->name, bytes);
	buffer_printf(&holding->name, "%s:%u", address_is_ipv4(bytes) ? "" : "]", port);
	if (survey->request->table && port)
		holding->rank =
			match_endpoint(survey->request->table, protocol, bytes, port).ranks[access];
}

static void describe_unix(const struct survey *survey, union address *address, socklen_t size,
			  bool connected, struct holding *holding)
{
	char *name = address->local.sun_path;

	if (!name[0] && size > sizeof(sa_family_t))
		name[0] = '@';
	buffer_printf(&holding->name, "unix:%s", name);
	if (survey->request->table && connected && name[0])
		holding->rank =
			match_unix(survey->request->table, text_of(name)).ranks[ACCESS_CONNECT];
}

/* Returns false if it cannot be looked at, and is then listed by its inode. */
static bool describe_socket(const struct survey *survey, int process, struct holding *holding)
{
	AUTO_FD int socket = pidfd_getfd(process, holding->fd, 0);
	union address address = { .bytes = { 0 } };
	socklen_t size = sizeof(address.local);
	bool connected = !getpeername(socket, &address.any, &size);

	if (!connected && getsockname(socket, &address.any, &size))
		return false;
	holding->access = connected ? "connect" : "listen";
	if (address.any.sa_family == AF_UNIX)
		describe_unix(survey, &address, size, connected, holding);
	else if (address.any.sa_family == AF_INET || address.any.sa_family == AF_INET6)
		describe_endpoint(survey, socket, &address,
				  connected ? ACCESS_CONNECT : ACCESS_LISTEN, holding);
	else if (address.any.sa_family != AF_NETLINK && survey->request->table)
		holding->rank = RANK(EFFECT_GUARD, REASON_GUARD);
	return holding->name.size;
}

const char *descriptor_access(mode_t mode)
{
	static const char *const modes[] = { "none", "write", "read", "read-write" };

	return modes[mode >> 7 & 3];
}

static void survey_descriptor(struct survey *survey, int process, int folder, const char *number)
{
	struct holding holding = { .fd = (int)strtol(number, NULL, 10), .rank = NOT_JUDGED };
	AUTO_FREE char *link = format_string("fd/%s", number);
	AUTO_FREE char *path = link_of_process(survey->request->pid, link);
	struct stat status;

	if (!path || fstatat(folder, number, &status, AT_SYMLINK_NOFOLLOW))
		return;
	holding.access = descriptor_access(status.st_mode);
	if (!text_starts_with(text_of(path), text_of("socket:")) ||
	    !describe_socket(survey, process, &holding))
		describe_file(survey, path, status.st_mode & S_IWUSR, &holding);
	if (!(status.st_mode & (S_IRUSR | S_IWUSR)))
		holding.rank = NOT_JUDGED;
	list_holding(survey, &holding);
	buffer_free(&holding.name);
}

static void survey_descriptors(struct survey *survey)
{
	AUTO_FREE char *folder = format_string("/proc/%d/fd", survey->request->pid);
	AUTO(listing_free) DIR *listing = opendir(folder);
	AUTO_FD int process = pidfd_open(survey->request->pid, 0);
	const char *number;

	while (listing && (number = listing_next(listing)))
		survey_descriptor(survey, process, dirfd(listing), number);
}

/* A shared, writable mapping changes its file long after the descriptor is closed. */
static void survey_mappings(struct survey *survey)
{
	AUTO_FREE char *file = format_string("/proc/%d/maps", survey->request->pid);
	SCOPED(buffer_free) struct buffer maps = { 0 };

	read_file(AT_FDCWD, file, MAPS_BYTES_MAX, &maps);
	for (char *rest = maps.data; rest;) {
		const char *line = strsep(&rest, "\n");
		const char *modes = strchr(line, ' '), *path = strchr(line, '/');
		struct holding holding = { -1, "mapped", .rank = NOT_JUDGED };

		if (!modes || !path || modes[2] != 'w' || modes[4] != 's' ||
		    strstr(path, " (deleted)"))
			continue;
		describe_file(survey, path, true, &holding);
		list_holding(survey, &holding);
		buffer_free(&holding.name);
	}
}

json_t *existing_holdings(struct existing *existing, const struct holdings_request *request)
{
	AUTO_FREE char *root = link_of_process(request->pid, "root");
	AUTO(json_decref) json_t *inherited = json_array();
	AUTO(json_decref) json_t *unenforced = json_array();
	struct survey survey = { existing, request, root, inherited, .unenforced = unenforced };
	json_t *note;

	if (existing->listed > ALL_LISTED || (request->only_forbidden && !request->table))
		return NULL;
	survey_descriptors(&survey);
	survey_mappings(&survey);
	if (!json_array_size(inherited) && !survey.omitted)
		return NULL;
	if (survey.omitted && existing->listed == ALL_LISTED) {
		existing->listed++;
		json_array_append_new(unenforced,
				      json_pack("{s:s, s:s}", "rule", "default", "reason",
						"more was already open than can be listed"));
	}
	note = json_pack("{s:{s:O}, s:{s:O}}", "run", "inherited", inherited, "policy",
			 "unenforced", unenforced);
	if (survey.omitted)
		json_object_set_new(json_object_get(note, "run"), "inherited_truncated",
				    json_true());
	return note;
}
