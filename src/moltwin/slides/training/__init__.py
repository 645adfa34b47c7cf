"""What training the image networks shares. Only `loop` and `export` import PyTorch."""
