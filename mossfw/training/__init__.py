"""The PyTorch network and its trainer."""
