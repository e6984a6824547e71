"""Each maps a wire or a device to a call."""
