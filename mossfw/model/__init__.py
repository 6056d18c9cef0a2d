"""The PyTorch network and back end."""
