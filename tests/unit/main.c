#include "tests/unit/unit.h"

int main(void)
{
	int failed = test_common() + test_profile() + test_record() + test_landlock() +
		     test_rules() + test_syscalls();

	return failed != 0;
}
