#include "monitor/trace/kernel_types.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/io.h"
#include "common/scope.h"

typedef struct btf Btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Btf, btf__free)

// The kernel's types, where they lie.
struct source {
    const char *strings;
    GPtrArray *types; // by id
};

struct excerpt {
    const struct source *source;
    const struct btf *wanted;
    GHashTable *structures; // a name to its type in `wanted`
    Btf *out;
    GHashTable *copies; // an id in the source to one in `out`
};

// Newer kernels let it be mapped, which saves a system call for every page.
static GBytes *read_kernel_types(void)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(KERNEL_TYPES_PATH, FALSE, NULL);
    if (mapped)
        return g_mapped_file_get_bytes(mapped);
    auto_fd fd = open(KERNEL_TYPES_PATH, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : read_to_end(fd, G_MAXINT32);
}

// Returns 0 for a kind that is newer than this code.
static size_t size_of_type(const struct btf_type *type)
{
    static const struct {
        guint8 once, each;
    } tails[] = {
        [BTF_KIND_INT] = {sizeof(__u32), 0},
        [BTF_KIND_ARRAY] = {sizeof(struct btf_array), 0},
        [BTF_KIND_STRUCT] = {0, sizeof(struct btf_member)},
        [BTF_KIND_UNION] = {0, sizeof(struct btf_member)},
        [BTF_KIND_ENUM] = {0, sizeof(struct btf_enum)},
        [BTF_KIND_FUNC_PROTO] = {0, sizeof(struct btf_param)},
        [BTF_KIND_VAR] = {sizeof(struct btf_var), 0},
        [BTF_KIND_DATASEC] = {0, sizeof(struct btf_var_secinfo)},
        [BTF_KIND_DECL_TAG] = {sizeof(struct btf_decl_tag), 0},
        [BTF_KIND_ENUM64] = {0, sizeof(struct btf_enum64)},
    };
    size_t kind = btf_kind(type);
    if (kind >= G_N_ELEMENTS(tails))
        return 0;
    return sizeof *type + tails[kind].once + (size_t)tails[kind].each * btf_vlen(type);
}

static bool index_types(struct source *source, GBytes *bytes)
{
    size_t size;
    const struct btf_header *header = g_bytes_get_data(bytes, &size);
    if (size < sizeof *header || header->magic != BTF_MAGIC)
        return false;
    const char *at = (const char *)header + header->hdr_len + header->type_off;
    const char *end = at + header->type_len;
    source->strings = (const char *)header + header->hdr_len + header->str_off;
    g_ptr_array_add(source->types, NULL);
    for (size_t step = 1; at < end && step > 0; at += step) {
        g_ptr_array_add(source->types, (gpointer)at);
        step = size_of_type((const void *)at);
    }
    return at == end;
}

static bool has_member(const struct btf *types, const struct btf_type *type, const char *name)
{
    for (int i = 0; i < btf_vlen(type); i++)
        if (strcmp(btf__name_by_offset(types, btf_members(type)[i].name_off), name) == 0)
            return true;
    return false;
}

static int copy_type(struct excerpt *excerpt, __u32 id, const struct btf_type *model);

// MODEL says which members to keep; all of them, when it is NULL.
// NOLINTNEXTLINE(misc-no-recursion): as deep as the kernel's structures are nested
static int copy_structure(struct excerpt *excerpt, const struct btf_type *type,
                          const struct btf_type *model)
{
    const char *strings = excerpt->source->strings;
    const struct btf_member *members = btf_members(type);
    // Members come straight after their structure, so their own types go first.
    g_autofree int *copies = g_new0(int, btf_vlen(type));
    for (int i = 0; i < btf_vlen(type); i++) {
        const char *name = strings + members[i].name_off;
        if (!*name || !model || has_member(excerpt->wanted, model, name))
            copies[i] = copy_type(excerpt, members[i].type, *name ? NULL : model);
    }
    const char *name = strings + type->name_off;
    int id = btf_is_union(type) ? btf__add_union(excerpt->out, name, type->size)
                                : btf__add_struct(excerpt->out, name, type->size);
    for (int i = 0; i < btf_vlen(type) && id > 0; i++)
        if (copies[i] > 0)
            btf__add_field(excerpt->out, strings + members[i].name_off, copies[i],
                           btf_member_bit_offset(type, (__u32)i),
                           btf_member_bitfield_size(type, (__u32)i));
    return id;
}

// Only names, sizes and offsets matter to a relocation, so every pointer becomes a void *.
// NOLINTNEXTLINE(misc-no-recursion)
static int make_copy(struct excerpt *excerpt, const struct btf_type *type,
                     const struct btf_type *model)
{
    const char *name = excerpt->source->strings + type->name_off;
    if (btf_is_mod(type) || btf_is_typedef(type))
        return copy_type(excerpt, type->type, model);
    if (btf_is_ptr(type))
        return btf__add_ptr(excerpt->out, 0);
    if (btf_is_int(type))
        return btf__add_int(excerpt->out, name, type->size, btf_int_encoding(type));
    if (btf_is_composite(type))
        return copy_structure(
            excerpt, type, *name ? g_hash_table_lookup(excerpt->structures, name) ?: model : model);
    int element = btf_is_array(type) ? copy_type(excerpt, btf_array(type)->type, NULL) : 0;
    return element > 0 ? btf__add_array(excerpt->out, element, element, btf_array(type)->nelems)
                       : 0;
}

// Returns its id in the excerpt, or no more than 0 when it has been left out.
// NOLINTNEXTLINE(misc-no-recursion)
static int copy_type(struct excerpt *excerpt, __u32 id, const struct btf_type *model)
{
    int copy = GPOINTER_TO_INT(g_hash_table_lookup(excerpt->copies, GUINT_TO_POINTER(id)));
    if (copy == 0 && id != 0) {
        copy = make_copy(excerpt, excerpt->source->types->pdata[id], model);
        g_hash_table_insert(excerpt->copies, GUINT_TO_POINTER(id), GINT_TO_POINTER(copy));
    }
    return copy;
}

static GHashTable *structures_by_name(const struct btf *types)
{
    GHashTable *structures = g_hash_table_new(g_str_hash, g_str_equal);
    for (__u32 id = 1; id < btf__type_cnt(types); id++) {
        const struct btf_type *type = btf__type_by_id(types, id);
        if (btf_is_struct(type) && type->name_off != 0)
            g_hash_table_insert(structures, (gpointer)btf__name_by_offset(types, type->name_off),
                                (gpointer)type);
    }
    return structures;
}

static int save(const struct btf *types)
{
    __u32 size;
    const void *bytes = btf__raw_data(types, &size);
    auto_fd fd = memfd_create("types", MFD_CLOEXEC);
    return bytes && fd >= 0 && write_all(fd, bytes, size) ? take_fd(&fd) : -1;
}

int kernel_types_excerpt(const struct btf *wanted)
{
    enum { USUAL_TYPE_COUNT = 1 << 18 };
    g_autoptr(GBytes) bytes = read_kernel_types();
    g_autoptr(GPtrArray) types = g_ptr_array_sized_new(USUAL_TYPE_COUNT);
    g_autoptr(Btf) out = btf__new_empty();
    struct source source = {.types = types};
    if (!bytes || !out || !index_types(&source, bytes))
        return -1;

    g_autoptr(GHashTable) structures = structures_by_name(wanted);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    struct excerpt excerpt = {&source, wanted, structures, out, copies};
    for (__u32 id = 1; id < types->len; id++) {
        const struct btf_type *type = types->pdata[id];
        if (btf_is_struct(type) &&
            g_hash_table_contains(structures, source.strings + type->name_off))
            copy_type(&excerpt, id, NULL);
    }
    return save(out);
}
