"""An exact sampler for noisy near-Clifford quantum circuits, on CPUs and GPUs."""
