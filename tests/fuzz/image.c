/* ELF and #! headers. */
#include <sys/mman.h>

#include "tests/fuzz/fuzz.h"
#include "tracer/tracee/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("program", 0);

	REQUIRE(write(fd, data, size) == (ssize_t)size);

	struct image image = image_inspect(fd);

	REQUIRE(!image.is_loader || (image.kind == IMAGE_ELF && !image.interpreter));
	g_free(image.interpreter);
	return 0;
}
