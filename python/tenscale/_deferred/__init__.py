"""Arrays that record what a library's own code does to images, so that one pass can do it all.

`pieces` and `recipe` hold the record, and `render` turns it into placements for the core. `tensor`,
`ndarray` and `picture` stand in for the types of PyTorch, NumPy and Pillow.
"""
