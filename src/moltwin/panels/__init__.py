"""Small panels: a few markers that predict nearly as well as everything."""
