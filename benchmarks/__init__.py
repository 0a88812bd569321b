"""Speed, as ratios to peers that run in the same process on the same inputs and threads."""
