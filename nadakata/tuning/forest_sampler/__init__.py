"""The sampler that `nadakata.tuning.ForestSampler` names."""
