/* The GPUs' figures over a run. */
#pragma once

#include "client/accumulator.h"
#include "client/figures.h"

/* The GPUs that CUDA_VISIBLE_DEVICES leaves to a command. */
#define COMMAND_GPU_ENERGY "cmd.accelerator_energy_j"

/* Replaces the mean of each GPU's power samples, which can miss a burst, with energy over time. */
void gpu_correct_power(const struct board_accumulator *frames, struct figures *figures);
