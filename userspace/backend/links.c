// SPDX-License-Identifier: Apache-2.0
#include "backend/links.h"

#include <bpf/bpf.h>
#include <glob.h>

#include "backend/pins.h"

/* A link's pin has the run's `last_handle`, which stays as it is when the run is retired. */
int attach_pinned(const struct backend *backend, const char *program_name, int cgroup, int type,
		  const char *purpose, struct error *error)
{
	const char *pins = backend_pins(backend);
	AUTO_FREE char *name = format_string("link-%u-%s-%s", backend_run(backend)->last_handle,
					     purpose, program_name);
	AUTO_FD int program = open_pinned(pins, program_name);
	AUTO_FD int link =
		program < 0 ? program
			    : bpf_link_create(program, cgroup, (enum bpf_attach_type)type, NULL);
	int err = link < 0 ? link : pin_object(link, pins, name);

	return err ? fail_system(error, err, "cannot attach %s to the cgroup", program_name) : 0;
}

void detach_pinned(const struct backend *backend)
{
	AUTO_FREE char *pattern = format_string("%s/link-%u-*", backend_pins(backend),
						backend_run(backend)->last_handle);
	SCOPED(globfree) glob_t links = { 0 };

	glob(pattern, GLOB_NOSORT, NULL, &links);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		AUTO_FD int link = bpf_obj_get(links.gl_pathv[i]);

		/* Unpinning alone would detach it only some time later. */
		if (link >= 0)
			bpf_link_detach(link);
		unlink(links.gl_pathv[i]);
	}
}
