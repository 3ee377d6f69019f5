"""BS-WTAL, weak supervision with background suppression, and its baseline DGAM."""
