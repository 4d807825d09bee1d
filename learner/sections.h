/* The sections of a learned profile. */
#pragma once

#include "agenttrace/policy/folders.h"
#include "agenttrace/schema/profile.h"

enum section {
	SECTION_PACKS,
	SECTION_PROJECT,
	SECTION_STATE,
	SECTION_SOFTWARE,
	SECTION_SYSTEM,
	SECTION_FILES,
	SECTION_SYMLINKS,
	SECTION_NETWORK,
	SECTION_ENVIRONMENT,
	SECTION_LIMITS,
	SECTION_GUARDS,
	SECTION_ONE_PROJECT,
	SECTION_LEFT_OUT,
	SECTION_COUNT,
};

extern const char *const section_headings[SECTION_COUNT];
