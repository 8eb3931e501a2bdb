#pragma once

// libisobar-runtime: programs whose parts run all over a grid. See docs/library.md.
#include "isobar/blocks.h"
#include "isobar/calls.h"
#include "isobar/context.h"
#include "isobar/operons.h"
#include "isobar/team.h"
#include "isobar/tuples.h"
