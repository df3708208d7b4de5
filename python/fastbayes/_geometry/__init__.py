"""Single Gaussians and decision surfaces, on the core."""
