"""`mfcnn` and `cnn`: networks that slide over whitened strain, and their training."""
