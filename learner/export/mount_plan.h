/* Applies the export model to the files that exist now. Every format uses the result. */
#pragma once

#include "learner/export/mount_list.h"

int mount_plan_make(const struct export_model *model, struct mount_list **ret, struct error *err);
