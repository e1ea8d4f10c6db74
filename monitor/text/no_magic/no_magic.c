// Takes the place of libyara's "magic" module, which needs a database that a confined worker cannot
// open. A rule that imports it is refused as it is compiled, and libmagic need not be linked.
#include <yara.h>

int magic__declarations(YR_OBJECT *module);
int magic__load(YR_SCAN_CONTEXT *context, YR_OBJECT *module, void *data, size_t size);
int magic__unload(YR_OBJECT *module);
int magic__initialize(YR_MODULE *module);
int magic__finalize(YR_MODULE *module);

int magic__declarations(YR_OBJECT *module)
{
    (void)module;
    return ERROR_UNKNOWN_MODULE;
}

int magic__load(YR_SCAN_CONTEXT *context, YR_OBJECT *module, void *data, size_t size)
{
    (void)context, (void)module, (void)data, (void)size;
    return ERROR_UNKNOWN_MODULE;
}

int magic__unload(YR_OBJECT *module)
{
    (void)module;
    return ERROR_SUCCESS;
}

int magic__initialize(YR_MODULE *module)
{
    (void)module;
    return ERROR_SUCCESS;
}

int magic__finalize(YR_MODULE *module)
{
    (void)module;
    return ERROR_SUCCESS;
}
