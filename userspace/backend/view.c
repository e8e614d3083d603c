// SPDX-License-Identifier: Apache-2.0
#include "backend/view.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "backend/pins.h"

#define VIEWS_BYTES (RUNS_MAX * sizeof(struct view))
#define EXITS_BYTES (EXIT_TIMES * sizeof(u64))
#define KERNEL_MINOR_BITS 20

static void *map_pinned(const struct backend *backend, const char *name, size_t bytes)
{
	AUTO_FD int map = open_pinned(backend_pins(backend), name);
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

int kernel_view_open(const struct backend *backend, dev_t masks, struct kernel_view *out,
		     struct error *error)
{
	*out = (struct kernel_view){ .run = backend_run(backend) };
	out->views = map_pinned(backend, "views", VIEWS_BYTES);
	out->exits = out->views ? map_pinned(backend, "exits", EXITS_BYTES) : NULL;
	if (!out->exits)
		return fail_system(error, errno, "cannot open the maps in %s",
				   backend_pins(backend));
	out->view = &out->views[RUN_SLOT(out->run->handle)];
	*out->view =
		(struct view){ .mask_device = major(masks) << KERNEL_MINOR_BITS | minor(masks) };
	out->view->handle = out->run->handle;
	return 0;
}

void kernel_view_close(struct kernel_view *view)
{
	if (view->views)
		munmap(view->views, VIEWS_BYTES);
	if (view->exits)
		munmap((void *)view->exits, EXITS_BYTES);
	*view = (struct kernel_view){ 0 };
}
