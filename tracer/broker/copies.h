#pragma once

#include "tracer/broker/job.h"

/* Whether this open must get a copy, and not the file. */
bool copy_is_wanted(const struct job *job);
/* That copy, as a sealed memfd, or the file itself if that is as good; or -errno. */
int copy_open(const struct job *job);
/* Before a rename onto a file that names a cache: makes the new one name the user's again. */
void copy_swap_back(const struct job *job);
/* Whether the file @st, under the name @path, is one that names a cache. */
bool copy_is_swapped(const struct broker *broker, const char *path, const struct stat *st);
/* Whether the recorder takes that regular file for some tool's credentials. */
bool copy_finds_credentials(const struct broker *broker, const struct resolved_path *place);
