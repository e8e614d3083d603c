// SPDX-License-Identifier: Apache-2.0
/* Resources that are released when their variable goes out of scope. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For `void release(type *)`, which takes NULL: allows `AUTO(release) type *p = NULL`. */
#define DEFINE_AUTO(type, release)                                                               \
	static inline __attribute__((unused)) void release##_at_exit(__typeof__(type) **pointer) \
	{                                                                                        \
		release(*pointer);                                                               \
	}
#define AUTO(release) __attribute__((cleanup(release##_at_exit)))

/* For a struct held by value, whose `void release(type *)` frees its contents. */
#define SCOPED(release) __attribute__((cleanup(release), unused))

/* Hands a resource over, so that the scope no longer releases it. */
#define MOVE(pointer)                                   \
	__extension__({                                 \
		__typeof__(pointer) moved_ = (pointer); \
		(pointer) = NULL;                       \
		moved_;                                 \
	})

static inline int move_fd(int *fd)
{
	int moved = *fd;

	*fd = -1;
	return moved;
}

static inline void close_fd(int *fd)
{
	if (*fd >= 0)
		close(move_fd(fd));
}

static inline void free_at_exit(void *pointer)
{
	free(*(void **)pointer);
}

#define AUTO_FREE AUTO(free)
#define AUTO_FD SCOPED(close_fd)
