#include "learner/sections.h"

const char *const section_headings[SECTION_COUNT] = {
	[SECTION_PACKS] = "Packs. `agenttrace packs NAME` prints one.",
	[SECTION_PROJECT] = "The project",
	[SECTION_STATE] = "State and temporary files",
	[SECTION_SOFTWARE] = "Installed software",
	[SECTION_SYSTEM] = "The system",
	[SECTION_FILES] = "Other files",
	[SECTION_SYMLINKS] = "Links that a launcher must recreate",
	[SECTION_NETWORK] = "The network",
	[SECTION_ENVIRONMENT] = "Secret-looking variables that are passed on",
	[SECTION_LIMITS] = "Limits on the whole process tree",
	[SECTION_GUARDS] = "Kept out of the trees above",
	[SECTION_ONE_PROJECT] = "For one project only",
	[SECTION_LEFT_OUT] = "Used, but left out. Remove the # to allow one.",
};
