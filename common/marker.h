// How the jail's PID 1 tells a tracer which step it is about to start. It calls
// prctl(STEP_MARKER_OPTION, id), which the kernel rejects and a tracer sees in order with all other
// events. The next child of PID 1, and all that descends from it, is that step. Id 0 is sent once
// at start, to prove that recording works. From any other process the call means nothing.
#pragma once

#define STEP_MARKER_OPTION 0x53544550
