// SPDX-License-Identifier: Apache-2.0
/* A git configuration file: each setting can be judged, blanked and written again. */
#include <stdint.h>

#include "../unit/git/properties.h"

/* Checking the properties takes time that is quadratic in the number of settings. */
#define CHECKED_BYTES_MAX 512

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(git_settings_free) git_setting_list settings = { 0 };
	struct text text = { (const char *)data, size };

	if (git_config_parse(text, &settings) > size)
		abort();
	array_for_each(setting, &settings)
		git_setting_is_harmless(setting->key, setting->value);
	if (size <= CHECKED_BYTES_MAX && !properties_hold(text))
		abort();
	return 0;
}
