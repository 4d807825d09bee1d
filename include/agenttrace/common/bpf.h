#pragma once

#include <linux/filter.h>
#include <seccomp.h>

#include "agenttrace/common/util.h"

/* Appends @filter's struct sock_filter to @program. libseccomp 2.5 exports only to a file. */
int bpf_append(GArray *program, scmp_filter_ctx filter);
