// magicshot: an exact sampler for noisy near-Clifford quantum circuits.
#pragma once

#include "magicshot/circuit.h"
#include "magicshot/errors.h"
#include "magicshot/limits.h"
#include "magicshot/program.h"
#include "magicshot/sampler.h"
