#include "tracer/recorder/unwind.h"

#include <elfutils/libdwfl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "agenttrace/common/confine.h"

enum {
	LONGEST_SECONDS = 3,
	THREAD_ID = 1, /* any will do, as libdw gets all through our callbacks */
};

/* What the child writes, into memory that it shares with us. */
struct unwound_frame {
	uint64_t address;
	uint64_t offset;    /* from the function's start */
	char function[256]; /* empty if it has no symbol */
};

struct unwinding {
	const struct stack_message *stack;
	struct unwound_frame *frames;
	size_t count;
};

static int find_elf(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	return ((const struct module_message *)*userdata)->file;
}

static int find_no_debuginfo(Dwfl_Module *module, void **userdata, const char *name,
			     Dwarf_Addr base, const char *file_name, const char *link,
			     GElf_Word crc, char **ret_name)
{
	return -1;
}

static pid_t next_thread(Dwfl *dwfl, void *unwinding, void **thread)
{
	return *thread ? 0 : (*thread = unwinding, THREAD_ID);
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *ret, void *data)
{
	const struct stack_message *stack = ((struct unwinding *)data)->stack;

	return pread(stack->memory, ret, sizeof(*ret), (off_t)(address - stack->start)) ==
	       sizeof(*ret);
}

/* In the order in which DWARF numbers them. */
static bool set_registers(Dwfl_Thread *thread, void *data)
{
	const struct user_regs_struct *r = &((struct unwinding *)data)->stack->registers;
#ifdef __x86_64__
	Dwarf_Word values[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
				r->rbp, r->rsp, r->r8,	r->r9,	r->r10, r->r11,
				r->r12, r->r13, r->r14, r->r15, r->rip };
#else
	Dwarf_Word values[G_N_ELEMENTS(r->regs) + 1] = { [G_N_ELEMENTS(r->regs)] = r->sp };

	memcpy(values, r->regs, sizeof(r->regs));
	dwfl_thread_state_register_pc(thread, r->pc);
#endif
	return dwfl_thread_state_registers(thread, 0, G_N_ELEMENTS(values), values);
}

static int add_frame(Dwfl_Frame *state, void *data)
{
	struct unwinding *unwinding = data;
	struct unwound_frame *frame = &unwinding->frames[unwinding->count++];
	Dwarf_Addr address;
	bool is_innermost;
	GElf_Off offset;
	GElf_Sym symbol;

	if (!dwfl_frame_pc(state, &address, &is_innermost))
		return DWARF_CB_ABORT;

	/* A return address can lie just past its function's end. */
	Dwarf_Addr within = address - !is_innermost;
	Dwfl_Module *module = dwfl_addrmodule(dwfl_thread_dwfl(dwfl_frame_thread(state)), within);
	const char *name = dwfl_module_addrinfo(module, within, &offset, &symbol, NULL, NULL, NULL);

	frame->address = address;
	/* In a stripped file the nearest symbol before may be another function's. */
	if (name && offset < symbol.st_size) {
		g_strlcpy(frame->function, name, sizeof(frame->function));
		frame->offset = offset + !is_innermost;
	}
	return unwinding->count < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static int confine_child(const GArray *modules, int memory)
{
	static const struct allowed_call calls[] = { ALLOW(fcntl) };
	g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(int));
	sigset_t none;

	for (guint i = 0; i < modules->len; i++)
		g_array_append_val(kept, g_array_index(modules, struct module_message, i).file);
	g_array_append_val(kept, memory);
	confine_close_others((int *)(void *)kept->data, kept->len);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGALRM, SIG_DFL);
	alarm(LONGEST_SECONDS);
	return confine_calls(calls, G_N_ELEMENTS(calls), &(struct error){ 0 });
}

static G_NORETURN void unwind_in_child(GArray *modules, struct unwinding *unwinding)
{
	static const Dwfl_Callbacks files = { find_elf, find_no_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { next_thread, NULL, read_memory,
						       set_registers };
	Dwfl *dwfl =
		confine_child(modules, unwinding->stack->memory) == 0 ? dwfl_begin(&files) : NULL;

	for (guint i = 0; dwfl && i < modules->len; i++) {
		struct module_message *given = &g_array_index(modules, struct module_message, i);
		void **userdata;

		if (dwfl_module_info(
			    dwfl_report_module(dwfl, given->path, given->start, given->end),
			    &userdata, NULL, NULL, NULL, NULL, NULL, NULL))
			*userdata = given;
	}
	if (dwfl && dwfl_report_end(dwfl, NULL, NULL) == 0 &&
	    dwfl_attach_state(dwfl, NULL, THREAD_ID, &threads, unwinding))
		dwfl_getthread_frames(dwfl, THREAD_ID, add_frame, unwinding);
	_exit(0);
}

static struct frame locate(struct stack *stack, const GArray *modules, struct unwound_frame found)
{
	struct frame frame = { .offset = (int64_t)found.offset };

	found.function[sizeof(found.function) - 1] = '\0';
	if (*found.function)
		frame.function = g_string_chunk_insert(stack->strings, found.function);
	for (guint i = 0; i < modules->len; i++) {
		const struct module_message *module =
			&g_array_index(modules, struct module_message, i);

		if (found.address < module->start || found.address >= module->end)
			continue;
		frame.module = module->path;
		if (!frame.function)
			frame.offset = (int64_t)(found.address - module->start);
	}
	return frame;
}

static void unwind(struct stack *stack, GArray *modules, const struct stack_message *copy)
{
	size_t size = MOST_FRAMES * sizeof(struct unwound_frame);
	struct unwound_frame *frames =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (frames == MAP_FAILED)
		return;

	pid_t child = fork();

	if (child == 0)
		unwind_in_child(modules, &(struct unwinding){ copy, frames });
	if (child > 0)
		waitpid(child, NULL, 0);
	for (; stack->count < MOST_FRAMES && frames[stack->count].address; stack->count++)
		stack->frames[stack->count] = locate(stack, modules, frames[stack->count]);
	munmap(frames, size);
}

static void module_clear(void *module)
{
	wire_close_fds(MESSAGE_MODULE, module);
}

struct stack *unwind_conversation(struct wire_reader *conversation)
{
	g_autoptr(GArray) modules = g_array_new(FALSE, FALSE, sizeof(struct module_message));
	struct stack *stack = g_new0(struct stack, 1);
	enum message_type type;
	void *message;

	stack->strings = g_string_chunk_new(1024);
	g_array_set_clear_func(modules, module_clear);
	while ((message = wire_read(conversation, &type)) && type == MESSAGE_MODULE) {
		struct module_message *module = message;

		module->path = g_string_chunk_insert(stack->strings, module->path);
		g_array_append_val(modules, *module);
	}
	if (!message) {
		stack_free(stack);
		return NULL;
	}
	if (type == MESSAGE_STACK)
		unwind(stack, modules, message);
	wire_close_fds(type, message);
	return stack;
}

void stack_free(struct stack *stack)
{
	g_string_chunk_free(stack->strings);
	g_free(stack);
}
