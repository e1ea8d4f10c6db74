// Disposable values for placeholders, arguments and prompts. None is, or leads to, anything of the
// project's or the persona's, so a command that is given one can do no harm by our doing.
#pragma once

#include "sandbox/skill/draft.h"

enum value_type {
    VALUE_GUESS, // from the name
    VALUE_FILE,
    VALUE_FOLDER,
    VALUE_OUTPUT, // a path at which there is nothing yet
    VALUE_URL,
    VALUE_NUMBER,
    VALUE_SECRET,
    VALUE_TEXT,
};

#define FIXTURE_HOST "sample.example.test"

// Adds the fixtures that any step may count on.
void fixtures_begin(struct planner *planner);

enum value_type guess_type(const char *name);

// The value for what the skill calls NAME, recorded in STEP as standing for PLACEHOLDER. It needs
// no quoting, and one name always gets the same value. HINT is text that may name a file format.
const char *fixture_for(struct planner *planner, struct step *step, const char *placeholder,
                        const char *name, enum value_type type, const char *hint);

// Whether files with this extension are data, of a format that has a sample.
bool has_sample(const char *extension);

// Gives STEP, as its input, answers to the prompts in CODE.
void answer_prompts(struct planner *planner, struct step *step, const char *code);
