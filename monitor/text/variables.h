// The external variables that built-in rules may use in their conditions.
#pragma once

#define VARIABLE_HIDDEN "hidden" // string: "", "comment", "invisible" or "base64"
#define VARIABLE_FILE "file"     // string: "manifest", "page", "script" or "other"
#define VARIABLE_PROSE "prose"   // boolean: the text is no script, data or code block
