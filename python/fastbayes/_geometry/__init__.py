"""Single Gaussians and decision surfaces, which are built on the core's models."""
