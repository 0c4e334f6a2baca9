#pragma once

// Neural networks, with PyTorch's layouts, names of weights and initial distributions.

#include "treadle/nn/checkpoint.h"
#include "treadle/nn/functions.h"
#include "treadle/nn/layers.h"
#include "treadle/nn/losses.h"
