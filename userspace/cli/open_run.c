// SPDX-License-Identifier: Apache-2.0
#include "cli/open_run.h"

#include <errno.h>
#include <stdio.h>

#include "cli/cli.h"
#include "evidence/key.h"
#include "evidence/store.h"

/* A shorter run is read before a person could read the line. */
#define PROGRESS_EVENTS 200000

/* The cursor is left at the start of the line, which is wiped at the end. */
static void show_progress(u64 done, u64 total)
{
	static int shown = -1;
	int percent = done < total && total >= PROGRESS_EVENTS ? (int)(100 * done / total) : -1;

	if (percent == shown)
		return;
	shown = percent;
	if (percent < 0)
		fputs("\033[K", stderr);
	else
		fprintf(stderr, "\033[Ksworn: reading events, %d%%\r", percent);
}

void opened_run_free(struct opened_run *run)
{
	show_progress(0, 0);
	reader_free(run->reader);
	if (run->folder)
		close(run->dir);
	free(run->folder);
	*run = (struct opened_run){ 0 };
}

/* The store may only link to a folder, in whose place its user can put another well-signed run. */
static int check_identity(const struct opened_run *run, const char *id)
{
	const char *found = reader_status(run->reader)->run_id;

	if (!id || !*found || !strcmp(found, id))
		return EXIT_YES;
	say("run %s is no longer in %s, which now holds run %s", id, run->folder, found);
	return EXIT_USAGE;
}

/* A command has one such file, which may be a pipe and so can be read only once. */
static int read_given_key(const char *key_file, struct public_key *out, struct error *error)
{
	static struct public_key given;
	static bool known;
	int err = known ? 0 : public_key_read(key_file, &given, error);

	known = !err;
	*out = given;
	return err;
}

int check_key_file(const char *key_file)
{
	struct public_key key;
	struct error error;

	return key_file && read_given_key(key_file, &key, &error) ? report(&error, EXIT_USAGE)
								  : EXIT_YES;
}

int open_run_as_it_is(const char *name, const char *key_file, struct opened_run *out)
{
	AUTO_FREE char *id = store_id_of(name);
	struct public_key key;
	struct error error;
	int key_err = key_file ? read_given_key(key_file, &key, &error)
			       : public_key_of_host(state_dir(), &key, &error);

	/* Without this host's key a run can still be checked, though not trusted. */
	if (key_err && key_file)
		return report(&error, EXIT_USAGE);
	if (key_err && key_err != -ENOENT)
		say("%s", error.text);
	out->dir = store_open_run(id ? id : name, &out->folder, &error);
	if (out->dir < 0)
		return report(&error, EXIT_USAGE);
	if (reader_open(out->dir, key_err ? NULL : &key, &out->reader, &error)) {
		say("%s: %s", out->folder, error.text);
		return EXIT_USAGE;
	}
	if (is_terminal(stderr))
		reader_on_progress(out->reader, show_progress);
	return check_identity(out, id);
}

int report_unreadable(const struct opened_run *run, const struct error *error)
{
	const struct log_status *status = reader_status(run->reader);

	if (status->integrity == INTEGRITY_ALTERED) {
		say("%s is altered: %s", run->folder, status->problem);
		return EXIT_NO;
	}
	say("%s: %s", run->folder, error->text);
	return EXIT_USAGE;
}

int open_run(const char *name, const char *key_file, struct opened_run *out)
{
	int code = open_run_as_it_is(name, key_file, out);
	const struct log_status *status;

	if (code != EXIT_YES)
		return code;
	status = reader_status(out->reader);
	if (status->integrity == INTEGRITY_ALTERED)
		return report_unreadable(out, &(struct error){ "" });
	if (status->integrity == INTEGRITY_UNFINISHED)
		say("this run is unfinished: %s", status->problem);
	if (!status->trusted)
		say("this run's signer is not trusted, so anyone could have written it; %s",
		    key_file ? "the key given is another one" : "give its host's key with --key");
	return EXIT_YES;
}

int open_one_of_many(const char *name, const char *key_file, struct opened_run *out)
{
	int code = open_run_as_it_is(name, key_file, out);

	if (code != EXIT_YES)
		return code;
	if (reader_status(out->reader)->integrity == INTEGRITY_ALTERED)
		return report_unreadable(out, &(struct error){ "" });
	if (!reader_status(out->reader)->trusted)
		say("the signer of %s is not trusted, so anyone could have written it", name);
	return EXIT_YES;
}
