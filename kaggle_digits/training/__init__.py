"""Training: jobs, the trainer and its loop, the compiled train step, checkpoints and the time budget."""
