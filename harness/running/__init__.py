"""Tracking: the tracker interface, the protocols, frame decoding, the engine and its workers."""
