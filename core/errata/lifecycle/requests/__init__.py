"""A RepairRequest's way, from its arrival until it is queued for training, and its outcome."""
