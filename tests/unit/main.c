#include <ftw.h>
#include <stdio.h>

#include "tests/unit/unit.h"

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *position)
{
	return remove(path);
}

void remove_tree(const char *path)
{
	assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void)
{
	int failed = test_common() + test_profile() + test_record() + test_landlock() +
		     test_rules() + test_syscalls() + test_decide() + test_judges() +
		     test_judge_files() + test_judge_network() + test_actions() + test_name_lock() +
		     test_packs() + test_secrets() + test_settings() + test_stock();

	return failed != 0;
}
