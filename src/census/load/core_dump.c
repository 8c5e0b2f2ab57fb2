/* Reads what faulted from a GPU core dump of the driver.
 *
 * The dump is a tree of tables: device, SM, block, warp, thread, call stack. Each table is an ELF
 * section, whose sh_link is its parent table and whose sh_info is its row there. */
#include "census/load/core_dump.h"

#include "base/span.h"
#include "base/text.h"
#include "census/load/dump_code.h"

#include <cuda.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The numbers and layouts are those of cudacoredump.h and cudadebugger.h, which come with cuda-gdb.
 * Newer drivers only add fields to the end of a row. */
#define CUBIN (SHT_LOUSER + 7U)
#define FRAMES (SHT_LOUSER + 8U)
#define CONTEXTS (SHT_LOUSER + 10U)
#define SMS (SHT_LOUSER + 11U)
#define GRIDS (SHT_LOUSER + 12U)
#define BLOCKS (SHT_LOUSER + 13U)
#define WARPS (SHT_LOUSER + 14U)
#define THREADS (SHT_LOUSER + 15U)
#define MODULES (SHT_LOUSER + 16U)

struct grid_row {
    uint64_t id, context, function, entry, module, parent, parameters;
    uint32_t type, origin, status, registers, grid[3], block[3];
};

struct sm_row {
    uint32_t id, padding, exception, has_error_pc; /* the last three fields are from driver 555 */
    uint64_t error_pc;
};

struct block_row {
    uint64_t grid_id;
    uint32_t index[3];
};

struct warp_row {
    uint64_t error_pc;
    uint32_t id, valid_lanes, active_lanes, is_at_breakpoint, has_error_pc;
};

struct thread_row {
    uint64_t pc, pc_offset;
    uint32_t lane, index[3], exception;
};

struct frame_row {
    uint64_t return_offset, return_address;
    uint32_t level;
};

enum {
    EXCEPTION_ASSERT = 12,
    MOST_FRAMES = 16,
    MOST_TABLE_BYTES = 16 << 20
};

/* The error is 0 where NVIDIA's descriptions leave it open. */
static const struct {
    const char *name;
    int error;
} exceptions[] = {
    [1] = {"illegal address", CUDA_ERROR_ILLEGAL_ADDRESS},
    [2] = {"stack overflow", 0},
    [3] = {"hardware stack overflow", CUDA_ERROR_HARDWARE_STACK_ERROR},
    [4] = {"illegal instruction", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    [5] = {"out-of-range shared or local address", CUDA_ERROR_ILLEGAL_ADDRESS},
    [6] = {"misaligned address", CUDA_ERROR_MISALIGNED_ADDRESS},
    [7] = {"invalid address space", CUDA_ERROR_INVALID_ADDRESS_SPACE},
    [8] = {"invalid program counter", CUDA_ERROR_INVALID_PC},
    [9] = {"hardware stack overflow", CUDA_ERROR_HARDWARE_STACK_ERROR},
    [10] = {"illegal address", CUDA_ERROR_ILLEGAL_ADDRESS},
    [11] = {"misaligned address", CUDA_ERROR_MISALIGNED_ADDRESS},
    [EXCEPTION_ASSERT] = {"device-side assert", CUDA_ERROR_ASSERT},
    [13] = {"error in a device system call", 0},
    [14] = {"illegal address", CUDA_ERROR_ILLEGAL_ADDRESS},
    [17] = {"out-of-range cluster address", 0},
    [18] = {"access to an absent block of the cluster", 0},
    [19] = {"overwritten stack canary", 0},
    [20] = {"illegal tensor memory access", 0},
    [21] = {"tensor memory leak", 721}, /* CUDA 12.0 has no name for it. */
    [22] = {"call that needs a newer driver", 0},
    [23] = {"misaligned program counter", CUDA_ERROR_INVALID_PC},
    [24] = {"program counter overflow", CUDA_ERROR_INVALID_PC},
    [25] = {"misaligned register", 0},
    [26] = {"illegal instruction encoding", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    [27] = {"illegal instruction parameter", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    [28] = {"out-of-range register", 0},
    [29] = {"invalid constant address", 0},
    [30] = {"illegal address", CUDA_ERROR_ILLEGAL_ADDRESS},
    [31] = {"invalid barrier arrival", 0},
    [32] = {"poisoned cluster memory", 0},
    [33] = {"stack error", 0},
    [34] = {"access to an absent block of the cluster", 0},
    [35] = {"stack overflow", 0},
};

struct fault {
    uint32_t exception, device;
    uint64_t error_pc; /* of the instruction that faulted, or 0 */
    bool has_block, has_thread, is_any_lane;
    struct block_row block;
    struct thread_row thread;
    uint64_t thread_table, thread_position;
};

/* Goes through the rows of all tables of one type. Only `file` and `type` are set at first. */
struct rows {
    struct dump_file *file;
    uint32_t type;
    uint64_t index, next, count;
    Elf64_Shdr table;
    char *bytes;
};
#define ROWS __attribute__((cleanup(rows_free))) struct rows

static void rows_free(struct rows *rows)
{
    free(rows->bytes);
}

static uint64_t row_count(struct dump_file *file, const Elf64_Shdr *table)
{
    if (table->sh_size && (table->sh_entsize < 8 || table->sh_entsize > table->sh_size))
        return dump_fail(file, DUMP_DAMAGED);
    return table->sh_size ? table->sh_size / table->sh_entsize : 0;
}

/* The fields that an older driver did not write are 0. */
static size_t clear_row(const Elf64_Shdr *table, void *row, size_t size)
{
    memset(row, 0, size);
    return table->sh_entsize < size ? table->sh_entsize : size;
}

static void load_rows(struct rows *rows)
{
    free(rows->bytes);
    rows->bytes = dump_content(rows->file, &rows->table, MOST_TABLE_BYTES);
    rows->count = rows->bytes ? row_count(rows->file, &rows->table) : 0;
    rows->next = 0;
}

static void take_row(struct rows *rows, void *row, size_t size)
{
    size = clear_row(&rows->table, row, size);
    memcpy(row, rows->bytes + rows->next++ * rows->table.sh_entsize, size);
}

static bool next_row(struct rows *rows, void *row, size_t size)
{
    while (rows->next == rows->count) {
        if (!dump_next(rows->file, rows->type, &rows->index, &rows->table))
            return false;
        load_rows(rows);
    }
    take_row(rows, row, size);
    return true;
}

/* Reads the row that `table` belongs to, and replaces `table` with the table of that row. */
static bool go_up(struct dump_file *file, Elf64_Shdr *table, uint32_t type, void *row, size_t size)
{
    uint64_t position = table->sh_info;
    if (!dump_section(file, table->sh_link, table) || table->sh_type != type ||
        position >= row_count(file, table))
        return dump_fail(file, DUMP_DAMAGED);
    return dump_read(file, table->sh_offset + position * table->sh_entsize, row,
                     clear_row(table, row, size));
}

/* Completes a fault from the block and the SM above a table of warps. */
static bool add_warp(struct dump_file *file, Elf64_Shdr table, const struct warp_row *warp,
                     struct fault *fault)
{
    struct sm_row sm = {0};
    if (!go_up(file, &table, BLOCKS, &fault->block, sizeof fault->block) ||
        !go_up(file, &table, SMS, &sm, sizeof sm))
        return false;
    fault->has_block = true;
    fault->device = table.sh_info;
    fault->exception = fault->exception ?: sm.exception;
    fault->error_pc = warp->has_error_pc ? warp->error_pc : 0;
    return true;
}

/* Takes the first thread with an exception, but prefers one whose instruction is known. */
static bool find_in_threads(struct dump_file *file, struct fault *fault)
{
    ROWS rows = {.file = file, .type = THREADS};
    struct thread_row thread;
    while (!fault->error_pc && next_row(&rows, &thread, sizeof thread)) {
        if (!thread.exception)
            continue;
        struct fault found = {.exception = thread.exception,
                              .has_thread = true,
                              .thread = thread,
                              .thread_table = rows.index,
                              .thread_position = rows.next - 1};
        /* The driver marks every active thread of a warp that faults, but only those that assert.
         */
        while (rows.next < rows.count) {
            take_row(&rows, &thread, sizeof thread);
            found.is_any_lane |= thread.exception && found.exception != EXCEPTION_ASSERT;
        }
        Elf64_Shdr table = rows.table;
        struct warp_row warp = {0};
        if (go_up(file, &table, WARPS, &warp, sizeof warp) &&
            add_warp(file, table, &warp, &found) && (!fault->has_thread || found.error_pc))
            *fault = found;
    }
    return fault->has_thread;
}

static bool find_in_warps(struct dump_file *file, struct fault *fault)
{
    ROWS rows = {.file = file, .type = WARPS};
    struct warp_row warp;
    while (next_row(&rows, &warp, sizeof warp))
        if (warp.has_error_pc && add_warp(file, rows.table, &warp, fault))
            return true;
    return false;
}

/* Only the SM knows of a fault whose warp has exited since. */
static bool find_in_sms(struct dump_file *file, struct fault *fault)
{
    ROWS rows = {.file = file, .type = SMS};
    struct sm_row sm;
    while (!fault->error_pc && next_row(&rows, &sm, sizeof sm))
        if (sm.exception)
            *fault = (struct fault){.exception = sm.exception,
                                    .device = rows.table.sh_info,
                                    .error_pc = sm.has_error_pc ? sm.error_pc : 0};
    return fault->exception;
}

/* With no block, the grid is known by its kernel, unless two launches of that are running. */
static struct grid_row find_grid(struct dump_file *file, const struct fault *fault, uint64_t entry)
{
    ROWS rows = {.file = file, .type = GRIDS};
    struct grid_row grid;
    struct grid_row found = {0};
    int matches = 0;
    while (next_row(&rows, &grid, sizeof grid))
        if (rows.table.sh_info == fault->device &&
            (fault->has_block ? grid.id == fault->block.grid_id : grid.entry == entry)) {
            found = grid;
            matches++;
        }
    return matches == 1 || fault->has_block ? found : (struct grid_row){0};
}

static void read_callers(struct dump_file *file, const struct fault *fault,
                         struct code_place callers[MOST_FRAMES])
{
    ROWS rows = {.file = file};
    while (!rows.bytes && dump_next(file, FRAMES, &rows.index, &rows.table))
        if (rows.table.sh_link == fault->thread_table &&
            rows.table.sh_info == fault->thread_position)
            load_rows(&rows);
    while (rows.next < rows.count) {
        struct frame_row frame;
        take_row(&rows, &frame, sizeof frame);
        /* A return address is that of the instruction after the call. */
        if (frame.level < MOST_FRAMES && frame.return_address)
            callers[frame.level].address = frame.return_address - 1;
    }
}

static bool is_on_other_device(struct dump_file *file, Elf64_Shdr table, uint32_t device)
{
    return dump_section(file, table.sh_link, &table) && table.sh_type == MODULES &&
           dump_section(file, table.sh_link, &table) && table.sh_type == CONTEXTS &&
           table.sh_info != device;
}

/* Most of a dump is cubins, and only their symbols are read until one has an address. */
static void find_places(struct dump_file *file, uint32_t device, struct code_place *places,
                        size_t count)
{
    Elf64_Shdr section;
    for (uint64_t index = 0; dump_next(file, CUBIN, &index, &section);) {
        if (section.sh_offset > file->size || section.sh_size > file->size - section.sh_offset) {
            dump_fail(file, DUMP_CUT_OFF);
        } else if (!is_on_other_device(file, section, device)) {
            struct dump_file cubin = {.fd = file->fd,
                                      .start = section.sh_offset,
                                      .size = section.sh_size,
                                      .budget = file->budget};
            dump_code_find(&cubin, places, count);
        }
    }
}

static bool is_drivers_function(const char *symbol)
{
    return strstr(symbol, "__assertfail") || strstr(symbol, "__assert_fail") ||
           strstr(symbol, "__cuda_syscall");
}

static char *take(char **text)
{
    char *taken = *text;
    *text = NULL;
    return taken;
}

static void describe_code(struct dump_file *file, const struct fault *fault, struct core_dump *dump)
{
    enum {
        ENTRY,
        FAULT,
        CALLERS,
        PLACES = CALLERS + MOST_FRAMES
    };
    struct grid_row grid = fault->has_block ? find_grid(file, fault, 0) : (struct grid_row){0};
    struct code_place places[PLACES] = {
        [ENTRY].address = grid.entry, [FAULT].address = fault->error_pc ?: fault->thread.pc};
    if (fault->has_thread)
        read_callers(file, fault, places + CALLERS);
    find_places(file, fault->device, places, PLACES);

    bool has_function = false;
    for (int i = ENTRY; i < PLACES; i++) {
        struct code_place *place = &places[i];
        if (!dump->symbol && place->kernel) {
            dump->symbol = take(&place->kernel);
            if (!fault->has_block)
                grid = find_grid(file, fault, place->kernel_address);
        }
        if (i != ENTRY && place->function && !is_drivers_function(place->function)) {
            if (!has_function && (!dump->symbol || strcmp(place->function, dump->symbol) != 0))
                dump->function = take(&place->function);
            has_function = true;
            if (!dump->source_line) {
                dump->source_line = take(&place->line);
                dump->inlined_from = take(&place->inlined_from);
            }
        }
        free(place->function);
        free(place->kernel);
        free(place->line);
        free(place->inlined_from);
    }
    dump->is_line_late =
        dump->source_line && !fault->error_pc && fault->exception != EXCEPTION_ASSERT;
    memcpy(dump->config.grid, grid.grid, sizeof grid.grid);
    memcpy(dump->config.block, grid.block, sizeof grid.block);
}

static void describe(struct dump_file *file, const struct fault *fault, struct core_dump *dump)
{
    uint32_t code = fault->exception;
    if (code < sizeof exceptions / sizeof *exceptions && exceptions[code].name) {
        dump->exception = text_format("%s", exceptions[code].name);
        dump->error = exceptions[code].error;
    } else if (code) {
        dump->exception = text_format("GPU exception %u", code);
    }
    dump->has_block = fault->has_block;
    dump->has_thread = fault->has_thread;
    dump->is_any_lane = fault->is_any_lane;
    memcpy(dump->block, fault->block.index, sizeof dump->block);
    memcpy(dump->thread, fault->thread.index, sizeof dump->thread);
    describe_code(file, fault, dump);
}

static const char *read_file(struct core_dump *dump, const char *path, int fd, uint64_t size)
{
    /* The section table is read up to seven times, and a sparse file can claim any size. */
    const uint64_t most = 4ULL << 30;
    uint64_t budget = size < most / 16 ? 16 * size + (1 << 20) : most;
    struct dump_file file = {.fd = fd, .size = size, .budget = &budget};
    struct fault fault = {0};
    if (!dump_open(&file))
        return file.problem;
    if (file.header.e_type != ET_CORE)
        return "it is not a GPU core dump";
    if (!find_in_threads(&file, &fault) && !find_in_warps(&file, &fault) &&
        !find_in_sms(&file, &fault))
        return file.problem ?: "it records no exception";
    dump->path = text_valid(path);
    describe(&file, &fault, dump);
    return file.problem ?: dump->symbol ? NULL : "it does not say which kernel faulted";
}

const char *core_dump_read(struct core_dump *dump, const char *path)
{
    /* Even opening a device or a FIFO has effects, so the type is checked before that too. */
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return "it is not a regular file";
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return strerror(errno);
    const char *problem = fstat(fd, &status) == 0 && S_ISREG(status.st_mode)
                              ? read_file(dump, path, fd, (uint64_t)status.st_size)
                              : "it is not a regular file";
    close(fd);
    return problem;
}

void core_dump_free(struct core_dump *dump)
{
    free(dump->path);
    free(dump->symbol);
    free(dump->exception);
    free(dump->source_line);
    free(dump->inlined_from);
    free(dump->function);
    *dump = (struct core_dump){0};
}
