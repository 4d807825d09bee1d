/* The system calls that the monitor may make. It can start no program, and no process. */
#pragma once

#include "agenttrace/common/error.h"

int allowlist_apply(struct error *err);
