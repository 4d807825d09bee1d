#include "tests/unit/unit.h"

int main(void)
{
	return test_common() + test_profile() + test_floor() + test_detect() != 0;
}
