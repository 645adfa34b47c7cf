"""The tumour mask: labels from a restain, and a DeepLabV3+ that learns them."""
