// The stretches in which a thread compiles or tunes, as far as samples, call stacks and ranges show them.
#pragma once

#include "analyze/analysis/knowledge/program_facts.h"

namespace gpuinject::analyze {

// `activities` are bits of Activity.
IntervalSet time_in_ranges(const Process& process, const ProgramFacts& facts, Activities activities);
// A stretch runs from one stack that has such an activity to the next, until a stack shows other work.
IntervalSet episodes_of(const Process& process, const ProgramFacts& facts, Activities activities);
// cuDNN's benchmark shows in no stack. It runs different convolutions in a row, and waits for an event after
// each.
IntervalSet find_cudnn_searches(const Process& process, const ProgramFacts& facts);

}  // namespace gpuinject::analyze
