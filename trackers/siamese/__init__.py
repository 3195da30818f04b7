"""SiamFC and SiamFRN: one network, its weights, its training and its tracking."""
